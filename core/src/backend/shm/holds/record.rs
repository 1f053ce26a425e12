//! A hold, or a waiter's ticket.
//!
//! Only a record's keeper fills it, and only while it has ended. Each filling is a new generation.
//! Everyone else changes a record by compare-and-swap on a value that is unique to the generation,
//! so a process that was stopped for an hour cannot harm the record's next use.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use super::cell::CellRef;
use crate::backend::shm::segment::ProcessId;
use crate::hold::{Claim, Holder, Mode};
use crate::name::Owner;
use crate::os::clock::Moment;
use crate::os::shared::{Word32, Word64, fence, load_bytes, shared_struct, store_bytes};

const GENERATION_MASK: u64 = (1 << 40) - 1;
/// With the generation, this stands for "none" in `expires` and `fence`.
const NONE: u64 = 1 << 63;
const EXPIRY_TAG_MASK: u64 = 0xffff;
const RANDOM_OWNER: u32 = 0;
/// The host's name follows the owner. An owner longer than this overwrites it.
const HOST_WORD: usize = 24;

shared_struct! {
    #[repr(align(64))]
    pub struct Record: 320 bytes {
        /// A [`State`].
        state: Word64,
        /// `NONE` with the generation, or a moment whose low bits are the generation's. Those bits
        /// alone mean that the hold was found expired. On a ticket: when it goes stale.
        expires: Word64,
        /// `NONE` with the generation, or the token.
        fence: Word64,
        since: Word64,
        /// The process that may fill the record, and whose life a bound hold depends on. 0 when the
        /// record is free, or a detached hold.
        pub keeper: Word32,
        pid: Word32,
        cell: Word32,
        incarnation: Word32,
        /// The limit above the count of permits, or the hold that an upgrade is for.
        detail: Word64,
        owner_length: Word32,
        host_length: Word32,
        text: [Word64; 32],
    }
}

/// One generation of one record, in 61 bits. 0 is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordRef(pub u64);

impl RecordRef {
    pub const MASK: u64 = (1 << 61) - 1;

    #[inline]
    pub fn new(index: u32, generation: u64) -> Self {
        Self(u64::from(index) << 40 | generation)
    }

    #[inline]
    pub fn index(self) -> u32 {
        (self.0 >> 40) as u32
    }

    #[inline]
    pub fn generation(self) -> u64 {
        self.0 & GENERATION_MASK
    }
}

/// What a record is for. With no bit set it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role(u8);

impl Role {
    pub const EXCLUSIVE: Self = Self(1);
    pub const SHARED: Self = Self(2);
    const PERMITS: Self = Self(3);
    /// A second hold of a shared holder that is upgrading. It keeps newcomers out.
    pub const UPGRADE: Self = Self(4);
    const KIND_MASK: u8 = 7;

    pub const DETACHED: u8 = 1 << 3;
    /// Not a hold but a wait for one.
    pub const TICKET: u8 = 1 << 4;
    /// The ticket's process can do nothing else meanwhile.
    pub const BLOCKING: u8 = 1 << 5;

    #[inline]
    pub fn of(mode: Mode) -> Self {
        match mode {
            Mode::Exclusive => Self::EXCLUSIVE,
            Mode::Shared => Self::SHARED,
            Mode::Permits { .. } => Self::PERMITS,
        }
    }

    #[inline]
    pub fn with(self, flag: u8, is_set: bool) -> Self {
        Self(if is_set { self.0 | flag } else { self.0 })
    }

    #[inline]
    pub fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }

    #[inline]
    pub fn kind(self) -> Self {
        Self(self.0 & Self::KIND_MASK)
    }
}

/// A generation above a [`Role`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct State(u64);

impl State {
    #[inline]
    fn new(generation: u64, role: Role) -> Self {
        Self(generation << 8 | u64::from(role.0))
    }

    #[inline]
    fn generation(self) -> u64 {
        self.0 >> 8 & GENERATION_MASK
    }

    #[inline]
    fn role_in(self, generation: u64) -> Option<Role> {
        (self.generation() == generation && self.0 as u8 != 0).then_some(Role(self.0 as u8))
    }
}

/// What a record is filled with.
pub struct Filling<'a> {
    pub role: Role,
    pub mode: Mode,
    pub cell: CellRef,
    pub owner: &'a Owner,
    pub since: Moment,
    pub ttl: Option<Duration>,
    pub upgrades: Option<RecordRef>,
}

impl<'a> Filling<'a> {
    #[inline(always)]
    pub fn of_hold(claim: &'a Claim, mode: Mode, cell: CellRef, since: Moment) -> Self {
        let role = Role::of(mode).with(Role::DETACHED, claim.detached);
        Self { role, mode, cell, owner: &claim.owner, since, ttl: claim.ttl, upgrades: None }
    }
}

/// A record's fields, read while it stood.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub at: RecordRef,
    pub role: Role,
    /// An upgrade counts as exclusive.
    pub mode: Mode,
    pub cell: CellRef,
    pub keeper: ProcessId,
    pub pid: u32,
    pub since: Moment,
    pub expires: Option<Moment>,
    /// The shared hold that this one is to make exclusive.
    pub upgrades: Option<RecordRef>,
}

impl Standing {
    pub fn is_bound(&self) -> bool {
        !self.role.has(Role::DETACHED)
    }
}

impl Record {
    /// For a new keeper: what stays the same from one filling to the next.
    pub fn sign(&self, pid: u32, host: &[u8]) {
        fence(Release);
        self.pid.store(pid, Relaxed);
        self.host_length.store(host.len() as u32, Relaxed);
        store_bytes(&self.text[HOST_WORD..], host);
    }

    #[inline]
    pub fn is_signed(&self) -> bool {
        self.host_length.load(Relaxed) != 0
    }

    /// Starts the next generation. The state is stored last, so nobody sees half of it.
    #[inline(always)]
    pub fn fill(&self, index: u32, filling: &Filling) -> RecordRef {
        let generation = (State(self.state.load(Relaxed)).generation() + 1) & GENERATION_MASK;
        // Whoever reads one of the new fields must also see that the old generation has ended.
        fence(Release);
        self.expires.store(expiry(generation, filling.ttl), Relaxed);
        self.fence.store(NONE | generation, Relaxed);
        self.since.store(filling.since.0, Relaxed);
        self.cell.store(filling.cell.index, Relaxed);
        self.incarnation.store(filling.cell.incarnation, Relaxed);
        if let Mode::Permits { count, limit } = filling.mode {
            self.detail.store(u64::from(limit) << 32 | u64::from(count), Relaxed);
        } else if let Some(shared) = filling.upgrades {
            self.detail.store(shared.0, Relaxed);
        }
        match filling.owner {
            Owner::Random([high, low]) => {
                self.owner_length.store(RANDOM_OWNER, Relaxed);
                self.text[0].store(*high, Relaxed);
                self.text[1].store(*low, Relaxed);
            }
            Owner::Given(owner) => self.fill_given_owner(owner),
        }
        self.state.store(State::new(generation, filling.role).0, Release);
        RecordRef::new(index, generation)
    }

    #[inline(never)]
    fn fill_given_owner(&self, owner: &[u8]) {
        self.owner_length.store(owner.len() as u32, Relaxed);
        store_bytes(&self.text, owner);
        if owner.len() > HOST_WORD * 8 {
            self.host_length.store(0, Relaxed);
        }
    }

    /// `None` when that generation has ended.
    #[inline]
    pub fn role(&self, at: RecordRef) -> Option<Role> {
        State(self.state.load(SeqCst)).role_in(at.generation())
    }

    /// The latest generation, whether or not it has ended.
    pub fn latest(&self, index: u32) -> RecordRef {
        RecordRef::new(index, State(self.state.load(SeqCst)).generation())
    }

    /// Runs `read`, and gives its result only if the generation stood throughout.
    fn read<T>(&self, at: RecordRef, read: impl FnOnce() -> T) -> Option<(T, Role)> {
        self.role(at)?;
        let value = read();
        fence(Acquire);
        Some((value, self.role(at)?))
    }

    pub fn standing(&self, at: RecordRef) -> Option<Standing> {
        let ((mut standing, detail), role) = self.read(at, || {
            let standing = Standing {
                at,
                role: Role::EXCLUSIVE,
                mode: Mode::Exclusive,
                cell: CellRef {
                    index: self.cell.load(Relaxed),
                    incarnation: self.incarnation.load(Relaxed),
                },
                keeper: self.keeper.load(Relaxed),
                pid: self.pid.load(Relaxed),
                since: Moment(self.since.load(Relaxed)),
                expires: Some(Moment(self.expires.load(Relaxed))).filter(|at| at.0 & NONE == 0),
                upgrades: None,
            };
            (standing, self.detail.load(Relaxed))
        })?;
        standing.role = role;
        match role.kind() {
            Role::PERMITS => {
                standing.mode =
                    Mode::Permits { count: detail as u32, limit: (detail >> 32) as u32 };
            }
            Role::SHARED => standing.mode = Mode::Shared,
            Role::UPGRADE if !role.has(Role::TICKET) => standing.upgrades = Some(RecordRef(detail)),
            _ => {}
        }
        Some(standing)
    }

    pub fn holder(&self, standing: &Standing) -> Option<Holder> {
        let ((owner, host), _) = self.read(standing.at, || {
            let owner = match self.owner_length.load(Relaxed) {
                RANDOM_OWNER => Owner::Random([0, 1].map(|word| self.text[word].load(Relaxed)))
                    .text()
                    .into_owned(),
                length => load_bytes(&self.text, length as usize),
            };
            (owner, load_bytes(&self.text[HOST_WORD..], self.host_length.load(Relaxed) as usize))
        })?;
        let now = Moment::now();
        Some(Holder {
            owner: Some(owner),
            pid: Some(standing.pid),
            host: Some(host).filter(|host| !host.is_empty()),
            shared: standing.mode != Mode::Exclusive,
            detached: !standing.is_bound(),
            age: Some(now.since(standing.since)),
            ttl: standing.expires.map(|expires| unrounded(expires).since(now)),
            permits: if let Mode::Permits { count, .. } = standing.mode { count } else { 1 },
        })
    }

    /// False when that generation had ended already.
    #[inline]
    pub fn end(&self, at: RecordRef) -> bool {
        self.change_role(at, |_| Role(0))
    }

    /// The same without a swap: nobody else can start the next generation, and whoever ends this one
    /// meanwhile stores the same value.
    #[inline]
    pub fn end_as_keeper(&self, at: RecordRef) -> bool {
        let stands = self.role(at).is_some();
        if stands {
            self.state.store(State::new(at.generation(), Role(0)).0, Release);
        }
        stands
    }

    /// Turns a shared hold exclusive, or the reverse. False when it has ended.
    pub fn convert(&self, at: RecordRef, kind: Role) -> bool {
        self.change_role(at, |role| kind.with(Role::DETACHED, role.has(Role::DETACHED)))
    }

    /// For a ticket's keeper.
    pub fn set_role(&self, at: RecordRef, role: Role) {
        self.change_role(at, |_| role);
    }

    #[inline]
    fn change_role(&self, at: RecordRef, change: impl Fn(Role) -> Role) -> bool {
        loop {
            let state = State(self.state.load(SeqCst));
            let Some(role) = state.role_in(at.generation()) else { return false };
            if self.state.replace(state.0, State::new(at.generation(), change(role)).0) {
                return true;
            }
        }
    }

    /// Once this has been true for anyone it stays true, whatever refresh was under way.
    #[inline]
    pub fn has_expired(&self, at: RecordRef) -> bool {
        self.expires.load(SeqCst) & NONE == 0 && self.has_run_out(at)
    }

    #[inline(never)]
    fn has_run_out(&self, at: RecordRef) -> bool {
        loop {
            let Some((expires, _)) = self.read(at, || self.expires.load(SeqCst)) else {
                return true;
            };
            if expires > Moment::now().0 {
                return false;
            }
            if self.expires.replace(expires, at.generation() & EXPIRY_TAG_MASK) {
                return true;
            }
        }
    }

    /// False when the hold has ended or expired.
    pub fn refresh(&self, at: RecordRef, ttl: Option<Duration>) -> bool {
        loop {
            let Some((expires, _)) = self.read(at, || self.expires.load(SeqCst)) else {
                return false;
            };
            if expires <= Moment::now().0 {
                if self.has_run_out(at) {
                    return false;
                }
            } else if self.expires.replace(expires, expiry(at.generation(), ttl)) {
                return true;
            }
        }
    }

    /// For a ticket's keeper.
    pub fn keep_fresh(&self, at: RecordRef, span: Duration) {
        self.expires.store(expiry(at.generation(), Some(span)), Relaxed);
    }

    /// The hold's token, which the first caller draws. `None` when the hold has ended.
    pub fn fence(&self, at: RecordRef, draw: impl FnOnce() -> u64) -> Option<u64> {
        let undrawn = NONE | at.generation();
        if self.fence.load(SeqCst) == undrawn {
            self.fence.replace(undrawn, draw());
        }
        // The hold stands after the draw, so any later hold draws later.
        self.read(at, || self.fence.load(SeqCst)).map(|(token, _)| token)
    }
}

/// Rounded up, so that no hold expires early.
#[inline]
fn expiry(generation: u64, ttl: Option<Duration>) -> u64 {
    match ttl {
        None => NONE | generation,
        Some(ttl) => rounded_end_of(ttl) + (generation & EXPIRY_TAG_MASK),
    }
}

#[inline(never)]
fn rounded_end_of(ttl: Duration) -> u64 {
    ((Moment::now() + ttl).0 | EXPIRY_TAG_MASK) + 1
}

/// No later than the moment that [`expiry`] rounded.
fn unrounded(expires: Moment) -> Moment {
    Moment((expires.0 & !EXPIRY_TAG_MASK).saturating_sub(EXPIRY_TAG_MASK + 1))
}
