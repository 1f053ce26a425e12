//! A hold, or a waiter's ticket.
//!
//! Only a record's keeper fills it, and only while it has ended. Each filling is a new generation.
//! Everyone else changes a record by compare-and-swap on a value that is unique to the generation,
//! so a process that was stopped for an hour cannot harm the record's next use.

mod expiry;
mod state;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

pub use self::state::{RecordRef, Role};

use self::expiry::{expiry, unrounded};
use self::state::{GENERATION_MASK, State};
use super::cell::CellRef;
use crate::backend::shm::segment::ProcessId;
use crate::name::Owner;
use crate::os::clock::Moment;
use crate::os::shared::{Word32, Word64, fence, load_bytes, shared_struct, store_bytes};
use crate::sync::{Holder, LockMode, LockSpec};

/// With the generation, this stands for "none" in `expires` and `fence`.
const NONE: u64 = 1 << 63;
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

/// What a record is filled with.
pub struct Filling<'a> {
    pub role: Role,
    pub mode: LockMode,
    pub cell: CellRef,
    pub owner: &'a Owner,
    pub since: Moment,
    pub ttl: Option<Duration>,
    pub upgrades: Option<RecordRef>,
}

impl<'a> Filling<'a> {
    #[inline(always)]
    pub fn of_hold(spec: &'a LockSpec, mode: LockMode, cell: CellRef, since: Moment) -> Self {
        let role = Role::of(mode).with(Role::DETACHED, spec.detached);
        Self { role, mode, cell, owner: &spec.owner, since, ttl: spec.ttl, upgrades: None }
    }
}

/// A record's fields, read while it stood.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub at: RecordRef,
    pub role: Role,
    /// An upgrade counts as exclusive.
    pub mode: LockMode,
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
        if let LockMode::Permits { count, limit } = filling.mode {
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
                mode: LockMode::Exclusive,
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
                    LockMode::Permits { count: detail as u32, limit: (detail >> 32) as u32 };
            }
            Role::SHARED => standing.mode = LockMode::Shared,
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
            shared: standing.mode != LockMode::Exclusive,
            detached: !standing.is_bound(),
            age: Some(now.since(standing.since)),
            ttl: standing.expires.map(|expires| unrounded(expires).since(now)),
            permits: if let LockMode::Permits { count, .. } = standing.mode { count } else { 1 },
        })
    }

    /// False when that generation had ended already.
    #[inline]
    pub fn end(&self, at: RecordRef) -> bool {
        self.change_role(at, |_| Role::ENDED)
    }

    /// The same without a swap: nobody else can start the next generation, and whoever ends this one
    /// meanwhile stores the same value.
    #[inline]
    pub fn end_as_keeper(&self, at: RecordRef) -> bool {
        let stands = self.role(at).is_some();
        if stands {
            self.state.store(State::new(at.generation(), Role::ENDED).0, Release);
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
            if self.state.cas(state.0, State::new(at.generation(), change(role)).0) {
                return true;
            }
        }
    }

    /// The hold's token, which the first caller draws. `None` when the hold has ended.
    pub fn fence(&self, at: RecordRef, draw: impl FnOnce() -> u64) -> Option<u64> {
        let undrawn = NONE | at.generation();
        if self.fence.load(SeqCst) == undrawn {
            self.fence.cas(undrawn, draw());
        }
        // The hold stands after the draw, so any later hold draws later.
        self.read(at, || self.fence.load(SeqCst)).map(|(token, _)| token)
    }
}
