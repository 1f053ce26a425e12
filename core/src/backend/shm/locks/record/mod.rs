//! One hold or one wait. A record is reused, and each use is a new *generation*, which is *active*
//! until it is ended. Readers treat the generation as the sequence number of a seqlock.
//!
//! Only the process that owns a record fills it, and only while it has ended. Every other change is a
//! compare-and-swap on a value that includes the generation. So there is no ABA problem: a process
//! that was stopped for an hour cannot harm the record's next use.

mod expiry;
mod state;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

pub use self::expiry::unrounded;
pub use self::state::{INDEX_BITS, RecordRef, Role};

use self::expiry::expiry;
use self::state::{GENERATION_MASK, RecordState};
use super::slot::SlotRef;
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
        /// A [`RecordState`].
        state: Word64,
        /// | Value | Meaning |
        /// |---|---|
        /// | `NONE` and the generation | It never expires. |
        /// | a moment, whose low 16 bits are the generation's | The hold expires then, or the waiter's heartbeat lapses. |
        /// | those 16 bits alone | It was found expired, and can no longer be refreshed. |
        expires: Word64,
        /// The fencing token. Until one is asked for, `NONE` and the generation. In an inherited
        /// hold, the original's record in version 1.
        fence: Word64,
        since: Word64,
        /// The process that owns the record.
        ///
        /// | Value | Ended | Active |
        /// |---|---|---|
        /// | 0 | free | a detached or an inherited hold |
        /// | a live process | its spare | its bound hold or its wait, or a hold about to be granted |
        /// | a dead process | free | to be reaped, unless it is a detached hold that was granted |
        pub process: Word32,
        pid: Word32,
        /// The incarnation above the slot's index.
        slot: Word64,
        /// The limit above the count of permits, or the hold that an upgrade is for.
        detail: Word64,
        owner_length: Word32,
        host_length: Word32,
        /// The owner, and from `HOST_WORD` on the host.
        text: [Word64; 32],
    }
}

/// What a record is filled with.
pub struct RecordInit<'a> {
    pub role: Role,
    pub mode: LockMode,
    pub slot: SlotRef,
    pub owner: &'a Owner,
    pub since: Moment,
    pub ttl: Option<Duration>,
    pub upgrades: Option<RecordRef>,
}

impl<'a> RecordInit<'a> {
    #[inline(always)]
    pub fn of_hold(spec: &'a LockSpec, mode: LockMode, slot: SlotRef, since: Moment) -> Self {
        let role = Role::of(mode).with(Role::DETACHED, spec.detached);
        Self { role, mode, slot, owner: &spec.owner, since, ttl: spec.ttl, upgrades: None }
    }
}

/// A record's fields, all from one generation while it was active.
#[derive(Clone, Copy, Debug)]
pub struct RecordSnapshot {
    pub at: RecordRef,
    pub role: Role,
    /// An upgrade counts as exclusive.
    pub mode: LockMode,
    pub slot: SlotRef,
    pub process: ProcessId,
    pub pid: u32,
    pub since: Moment,
    pub expires: Option<Moment>,
    /// The shared hold that this one is to make exclusive.
    pub upgrades: Option<RecordRef>,
}

impl RecordSnapshot {
    pub fn is_bound(&self) -> bool {
        !self.role.has(Role::DETACHED)
    }

    /// Whether this is a waiter that was running a moment ago.
    pub fn has_heartbeat(&self) -> bool {
        self.role.has(Role::WAITER) && self.expires.is_some_and(|lapse| Moment::now() < lapse)
    }
}

impl Record {
    /// For a process that has just allocated the record: what all its uses have in common.
    pub fn set_origin(&self, pid: u32, host: &[u8]) {
        fence(Release);
        self.pid.store(pid, Relaxed);
        self.host_length.store(host.len() as u32, Relaxed);
        store_bytes(&self.text[HOST_WORD..], host);
    }

    #[inline]
    pub fn has_host(&self) -> bool {
        self.host_length.load(Relaxed) != 0
    }

    /// Starts the next generation. The state is stored last, so nobody sees half of it.
    #[inline(always)]
    pub fn fill(&self, index: u32, init: &RecordInit) -> RecordRef {
        let generation = self.begin_generation(init.ttl, init.since, &init.slot);
        if let LockMode::Permits { count, limit } = init.mode {
            self.detail.store(u64::from(limit) << 32 | u64::from(count), Relaxed);
        } else if let Some(shared) = init.upgrades {
            self.detail.store(shared.0, Relaxed);
        }
        match init.owner {
            Owner::Random(owner) => self.fill_random_owner(owner),
            Owner::Given(owner) => self.fill_given_owner(owner),
        }
        self.activate(index, generation, init.role)
    }

    /// The same for an exclusive, bound hold with no ttl and a random owner.
    #[inline(always)]
    pub fn fill_exclusive(
        &self,
        index: u32,
        since: Moment,
        slot: &SlotRef,
        owner: &[u64; 2],
    ) -> RecordRef {
        let generation = self.begin_generation(None, since, slot);
        self.fill_random_owner(owner);
        self.activate(index, generation, Role::EXCLUSIVE)
    }

    #[inline(always)]
    fn begin_generation(&self, ttl: Option<Duration>, since: Moment, slot: &SlotRef) -> u64 {
        let generation = (RecordState(self.state.load(Relaxed)).generation() + 1) & GENERATION_MASK;
        // Whoever reads one of the new fields must also see that the old generation has ended.
        fence(Release);
        self.since.store(since.0, Relaxed);
        self.expires.store(expiry(generation, ttl), Relaxed);
        self.fence.store(NONE | generation, Relaxed);
        self.slot.store(u64::from(slot.incarnation) << 32 | u64::from(slot.index), Relaxed);
        generation
    }

    #[inline(always)]
    fn activate(&self, index: u32, generation: u64, role: Role) -> RecordRef {
        self.state.store(RecordState::new(generation, role).0, Release);
        RecordRef::new(index, generation)
    }

    #[inline(always)]
    fn fill_random_owner(&self, [high, low]: &[u64; 2]) {
        self.owner_length.store(RANDOM_OWNER, Relaxed);
        self.text[0].store(*high, Relaxed);
        self.text[1].store(*low, Relaxed);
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
        RecordState(self.state.load(SeqCst)).role_in(at.generation())
    }

    /// The latest generation, whether or not it has ended.
    #[inline]
    pub fn latest(&self, index: u32) -> RecordRef {
        RecordRef::new(index, RecordState(self.state.load(SeqCst)).generation())
    }

    /// Runs `read`, and gives its result only if the generation was active throughout.
    fn read<T>(&self, at: RecordRef, read: impl FnOnce() -> T) -> Option<(T, Role)> {
        self.role(at)?;
        let value = read();
        fence(Acquire);
        Some((value, self.role(at)?))
    }

    pub fn snapshot(&self, at: RecordRef) -> Option<RecordSnapshot> {
        let ((mut snapshot, detail), role) = self.read(at, || {
            let slot = self.slot.load(Relaxed);
            let snapshot = RecordSnapshot {
                at,
                role: Role::EXCLUSIVE,
                mode: LockMode::Exclusive,
                slot: SlotRef { index: slot as u32, incarnation: (slot >> 32) as u32 },
                process: self.process.load(Relaxed),
                pid: self.pid.load(Relaxed),
                since: Moment(self.since.load(Relaxed)),
                expires: Some(Moment(self.expires.load(Relaxed))).filter(|at| at.0 & NONE == 0),
                upgrades: None,
            };
            (snapshot, self.detail.load(Relaxed))
        })?;
        snapshot.role = role;
        match role.kind() {
            Role::PERMITS => {
                snapshot.mode =
                    LockMode::Permits { count: detail as u32, limit: (detail >> 32) as u32 };
            }
            Role::SHARED => snapshot.mode = LockMode::Shared,
            Role::UPGRADE if !role.has(Role::WAITER) => snapshot.upgrades = Some(RecordRef(detail)),
            _ => {}
        }
        Some(snapshot)
    }

    pub fn describe(&self, snapshot: &RecordSnapshot) -> Option<Holder> {
        let ((owner, host), _) = self.read(snapshot.at, || {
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
            pid: Some(snapshot.pid),
            host: Some(host).filter(|host| !host.is_empty()),
            shared: snapshot.mode != LockMode::Exclusive,
            detached: !snapshot.is_bound(),
            age: Some(now.since(snapshot.since)),
            ttl: snapshot.expires.map(|expires| unrounded(expires).since(now)),
            permits: if let LockMode::Permits { count, .. } = snapshot.mode { count } else { 1 },
        })
    }

    /// False when that generation had ended already.
    #[inline]
    pub fn end(&self, at: RecordRef) -> bool {
        self.change_role(at, |_| Role::ENDED)
    }

    /// The same for the record's owner, with a plain store: nobody else can start the next generation,
    /// and whoever ends this one meanwhile stores the same value.
    #[inline]
    pub fn end_own(&self, at: RecordRef) -> bool {
        self.end_own_if(self.role(at).is_some(), at)
    }

    /// The same, but false for any hold that is not exclusive and bound, which is quicker to test.
    #[inline(always)]
    pub fn end_own_exclusive(&self, at: RecordRef) -> bool {
        let active = RecordState::new(at.generation(), Role::EXCLUSIVE);
        self.end_own_if(self.state.load(SeqCst) == active.0, at)
    }

    #[inline(always)]
    fn end_own_if(&self, is_active: bool, at: RecordRef) -> bool {
        if is_active {
            self.state.store(RecordState::new(at.generation(), Role::ENDED).0, Release);
        }
        is_active
    }

    /// Turns a shared hold exclusive, or the reverse. False when it has ended.
    pub fn convert(&self, at: RecordRef, kind: Role) -> bool {
        self.change_role(at, |role| kind.with(Role::DETACHED, role.has(Role::DETACHED)))
    }

    /// For a waiter's own record.
    pub fn set_role(&self, at: RecordRef, role: Role) {
        self.change_role(at, |_| role);
    }

    #[inline]
    fn change_role(&self, at: RecordRef, change: impl Fn(Role) -> Role) -> bool {
        loop {
            let state = RecordState(self.state.load(SeqCst));
            let Some(role) = state.role_in(at.generation()) else { return false };
            if self.state.cas(state.0, RecordState::new(at.generation(), change(role)).0) {
                return true;
            }
        }
    }

    /// The record in version 1 that an inherited hold stands for. `None` when the hold has ended.
    pub fn original(&self, at: RecordRef) -> Option<u64> {
        self.read(at, || self.fence.load(SeqCst)).map(|(reference, _)| reference)
    }

    /// The hold's token, which the first caller draws. `None` when the hold has ended.
    pub fn fence(&self, at: RecordRef, draw: impl FnOnce() -> u64) -> Option<u64> {
        let unset = NONE | at.generation();
        if self.fence.load(SeqCst) == unset {
            self.fence.cas(unset, draw());
        }
        // The hold is still active after the draw, so any later hold draws a higher token.
        self.read(at, || self.fence.load(SeqCst)).map(|(token, _)| token)
    }
}
