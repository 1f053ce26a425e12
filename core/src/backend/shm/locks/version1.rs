//! Reading a lock table of format version 1, and sealing it against the code that still runs on it.
//!
//! That code checks the header's status once, at the start of a call, and may be stopped for any time
//! afterwards. So each word that it could still swap to gain or change a hold is made to fail that swap:
//!
//! | Step | Change | After it, version 1 |
//! |---|---|---|
//! | 1 | Each `max_probe` is put out of range. | finds and adds no name |
//! | 2 | Each head is swapped for a reference to no record. The hold in it becomes a co-holder first. | grants nothing |
//! | 3 | Each detached hold moves to its record's next generation, and its expiry changes in the last bit. | cannot release, convert or refresh it |
//!
//! Each step can be repeated, by several processes at once. A bound hold is left as it is, since its
//! process must be able to release it: [`Version1::fate_of`] follows it there.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use super::record::Role;
use super::slot::{Abandonment, SlotKey};
use crate::Result;
use crate::backend::shm::segment::{BODY, ProcessId, Segment};
use crate::error::Cannot;
use crate::name::Owner;
use crate::os::byte_lock;
use crate::os::clock::Moment;
use crate::os::mapping::{Mapping, View};
use crate::os::shared::{Word32, Word64, fence, load_bytes, shared_struct};
use crate::sync::LockMode;

const GENERATION_BITS: u32 = 40;
const GENERATION_MASK: u64 = (1 << GENERATION_BITS) - 1;
const REFERENCE_MASK: u64 = (1 << 61) - 1;
/// In `expires` and `fence`.
const NONE: u64 = 1 << 63;

/// The tags of a head that has a name: without a hold, and with one alone or beside others.
const FRESH: u64 = 3;
const ALONE: u64 = 4;
const JOINED: u64 = 5;
/// A joined head whose record is past the end of every table. Its last bit says that it had a name.
const SEALED: u64 = JOINED << 61 | REFERENCE_MASK & !GENERATION_MASK;
/// In a record's role. Version 1 has no use for this bit.
const FROZEN: u64 = 1 << 7;

shared_struct! {
    #[repr(align(64))]
    struct OldHeader: 64 bytes {
        _seed: Word64,
        last_fence: Word64,
        locks: Word32,
        records_used: Word32,
    }
}

shared_struct! {
    #[repr(align(64))]
    struct OldSlot: 128 bytes {
        head: Word64,
        abandonment: Word64,
        _waiting: [Word32; 4],
        max_probe: Word32,
        label: Word32,
        name: [Word64; 8],
        _hints: [Word32; 4],
        has_forgotten: Word32,
    }
}

shared_struct! {
    #[repr(align(64))]
    struct OldRecord: 320 bytes {
        state: Word64,
        expires: Word64,
        fence: Word64,
        since: Word64,
        process: Word32,
        pid: Word32,
        slot: Word32,
        _incarnation: Word32,
        detail: Word64,
        owner_length: Word32,
        host_length: Word32,
        text: [Word64; 32],
    }
}

/// A name that is held, awaited or abandoned.
pub struct OldName {
    label: u32,
    bytes: Vec<u8>,
    pub abandonment: Abandonment,
    pub holds: Vec<OldHold>,
    pub waiters: Vec<ProcessId>,
}

impl OldName {
    pub fn key(&self) -> SlotKey<'_> {
        SlotKey::from_version_1(self.label, &self.bytes)
    }
}

pub struct OldHold {
    /// For [`Version1::fate_of`].
    pub reference: u64,
    pub mode: LockMode,
    pub is_detached: bool,
    /// Whether its process may yet make it exclusive.
    pub is_upgrading: bool,
    pub owner: Owner,
    pub process: ProcessId,
    pub pid: u32,
    pub host: Vec<u8>,
    pub since: Moment,
    /// As stored, and so rounded up.
    pub expires: Option<Moment>,
    pub fence: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HoldFate {
    Live,
    /// Released, or expired.
    Ended,
    /// Its process died holding.
    Abandoned,
}

pub struct Version1 {
    header: View<OldHeader>,
    slots: View<[OldSlot]>,
    records: View<[OldRecord]>,
    /// For each record, the slot plus one above the generation in which it last became a co-holder.
    co_holder_entries: View<[Word64]>,
}

impl Version1 {
    pub fn of(segment: &Segment) -> Result<Self> {
        Self::new(segment.mapping()).ok_or_else(|| segment.damaged("its capacity is out of range"))
    }

    /// `None` when the file is damaged.
    pub fn new(mapping: &Rc<Mapping>) -> Option<Self> {
        let header: View<OldHeader> = mapping.view(BODY)?;
        let locks =
            Some(header.locks.load(Relaxed) as usize).filter(|it| (1..=1_000_000).contains(it))?;
        let count = locks + (locks / 16).max(8);
        let slots = BODY + size_of::<OldHeader>();
        let records = slots + count * size_of::<OldSlot>();
        Some(Self {
            header,
            slots: mapping.slice(slots, count)?,
            records: mapping.slice(records, count)?,
            co_holder_entries: mapping.slice(records + count * size_of::<OldRecord>(), count)?,
        })
    }

    pub fn locks(&self) -> u32 {
        self.header.locks.load(Relaxed)
    }

    pub fn last_fence(&self) -> u64 {
        self.header.last_fence.load(SeqCst)
    }

    /// Whether an abandoned name was ever evicted.
    pub fn has_forgotten(&self) -> bool {
        self.slots.iter().any(|slot| slot.has_forgotten.load(SeqCst) != 0)
    }

    /// Steps 1 and 2 in this module's header.
    pub fn seal_slots(&self) {
        self.slots.iter().for_each(|slot| slot.max_probe.store(u32::MAX, SeqCst));
        (0..).zip(self.slots.iter()).for_each(|(index, slot)| self.seal_head(index, slot));
    }

    /// The processes that step 3 must wait for. Each is upgrading beside another's detached hold, and
    /// would take that for ended once it is frozen. Sealed slots make their next attempt fail.
    pub fn upgraders_beside_detached_holds(&self) -> Vec<ProcessId> {
        let is_upgrade = |record: &&OldRecord| {
            let role = Role::from_bits(record.state.load(SeqCst) as u8);
            role.kind() == Role::UPGRADE && !role.has(Role::WAITER)
        };
        let is_beside_one = |upgrade: &&OldRecord| {
            let (slot, own) = (upgrade.slot.load(SeqCst), split(upgrade.detail.load(SeqCst)).0);
            self.co_holder_entries.iter().enumerate().any(|(position, entry)| {
                let entry = entry.load(SeqCst);
                position != own
                    && entry >> GENERATION_BITS == u64::from(slot) + 1
                    && self.records[position]
                        .role_in(entry & GENERATION_MASK)
                        .is_some_and(|role| role.has(Role::DETACHED))
            })
        };
        let upgrades = self.used_records().iter().filter(is_upgrade).filter(is_beside_one);
        upgrades.map(|upgrade| upgrade.process.load(SeqCst)).collect()
    }

    fn used_records(&self) -> &[OldRecord] {
        &self.records[..self.records.len().min(self.header.records_used.load(SeqCst) as usize)]
    }

    /// Step 3.
    pub fn freeze_detached_holds(&self) {
        for (record, entry) in self.records.iter().zip(self.co_holder_entries.iter()) {
            match entry.load(SeqCst) {
                0 => {}
                entry => record.freeze_if_detached(entry & GENERATION_MASK),
            }
        }
    }

    fn seal_head(&self, index: u64, slot: &OldSlot) {
        loop {
            let head = slot.head.load(SeqCst);
            if head & !1 == SEALED {
                return;
            }
            if let Some((position, generation)) = hold_in(head)
                && let Some(entry) = self.co_holder_entries.get(position)
            {
                let found = entry.load(SeqCst);
                let is_active = self.records[position].role_in(generation).is_some();
                if is_active && !entry.cas(found, (index + 1) << GENERATION_BITS | generation) {
                    continue;
                }
            }
            slot.head.cas(head, SEALED | u64::from(is_named(head)));
        }
    }

    /// Exact once the table is sealed, and a rough look before that. Dead and expired holds are included.
    pub fn names(&self) -> Vec<OldName> {
        let used = self.used_records();
        let (mut waiters, mut holds) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        // Upgrades are read first: one that has ended by then has left its result in the hold.
        let mut upgrading = Vec::new();
        for record in used {
            let role = Role::from_bits(record.state.load(SeqCst) as u8);
            if role.has(Role::WAITER) {
                waiters
                    .entry(record.slot.load(Relaxed))
                    .or_default()
                    .push(record.process.load(Relaxed));
            } else if role.kind() == Role::UPGRADE {
                upgrading.push(record.detail.load(SeqCst));
            }
        }
        for (position, record) in used.iter().enumerate() {
            let slot = record.slot.load(SeqCst);
            let in_head =
                self.slots.get(slot as usize).and_then(|it| hold_in(it.head.load(SeqCst)));
            let entry = self.co_holder_entries[position].load(SeqCst);
            let generation = match in_head {
                Some((latest, generation)) if latest == position => generation,
                _ if entry >> GENERATION_BITS == u64::from(slot) + 1 => entry & GENERATION_MASK,
                _ => continue,
            };
            let reference = (position as u64) << GENERATION_BITS | generation;
            if let Some(hold) = record.hold(reference, upgrading.contains(&reference)) {
                holds.entry(slot).or_default().push(hold);
            }
        }
        let name = |(index, slot): (u32, &OldSlot)| {
            let abandonment = Abandonment(slot.abandonment.load(SeqCst));
            let holds = holds.remove(&index).unwrap_or_default();
            let waiters = waiters.remove(&index).unwrap_or_default();
            let is_plain =
                holds.is_empty() && waiters.is_empty() && abandonment.answer() != Some(true);
            let label = slot.label.load(Relaxed);
            (!is_plain && is_named(slot.head.load(SeqCst))).then(|| {
                let bytes = load_bytes(&slot.name, usize::from(label as u16));
                OldName { label, bytes, abandonment, holds, waiters }
            })
        };
        (0..).zip(self.slots.iter()).filter_map(name).collect()
    }

    /// What has become of a bound hold. `file` is a descriptor of this table. A hold that is found
    /// expired is marked so, as version 1 does it, and can then not be refreshed.
    pub fn fate_of(&self, reference: u64, file: impl AsFd) -> Result<HoldFate> {
        let (position, generation) = split(reference);
        let Some(record) = self.records.get(position) else { return Ok(HoldFate::Ended) };
        let is_alive = byte_lock::is_taken(file, record.process.load(SeqCst))
            .cannot(|| "test a lock on the lock table of format version 1".into())?;
        loop {
            let expires = record.expires.load(SeqCst);
            if record.role_in(generation).is_none() {
                return Ok(HoldFate::Ended);
            } else if !is_alive {
                return Ok(HoldFate::Abandoned);
            } else if expires > Moment::now().0 {
                return Ok(HoldFate::Live);
            } else if record.expires.cas(expires, generation & 0xffff) {
                return Ok(HoldFate::Ended);
            }
        }
    }
}

impl OldRecord {
    /// `None` when that generation has ended. A frozen hold still counts as the generation it had.
    fn role_in(&self, generation: u64) -> Option<Role> {
        let state = self.state.load(SeqCst);
        let expected = if state & FROZEN == 0 { generation } else { next(generation) };
        (state >> 8 & GENERATION_MASK == expected && state as u8 != 0)
            .then_some(Role::from_bits((state & !FROZEN) as u8))
    }

    fn freeze_if_detached(&self, generation: u64) {
        loop {
            let state = self.state.load(SeqCst);
            if !self.role_in(generation).is_some_and(|role| role.has(Role::DETACHED)) {
                return;
            }
            if state & FROZEN == 0 {
                if state >> 8 & GENERATION_MASK == generation && state as u8 != 0 {
                    self.state.cas(state, next(generation) << 8 | state & 0xff | FROZEN);
                }
                continue;
            }
            // Each value that version 1 gave it ends in the generation's last bit.
            let expires = self.expires.load(SeqCst);
            if (expires ^ generation) & 1 != 0 || self.expires.cas(expires, expires ^ 1) {
                return;
            }
        }
    }

    fn hold(&self, reference: u64, is_upgrading: bool) -> Option<OldHold> {
        let generation = split(reference).1;
        let role = self.role_in(generation).filter(|role| !role.has(Role::WAITER))?;
        let detail = self.detail.load(Relaxed);
        let unless_none = |word: &Word64| Some(word.load(SeqCst)).filter(|word| word & NONE == 0);
        let hold = OldHold {
            reference,
            mode: match role.kind() {
                Role::EXCLUSIVE => LockMode::Exclusive,
                Role::SHARED => LockMode::Shared,
                Role::PERMITS => {
                    LockMode::Permits { count: detail as u32, limit: (detail >> 32) as u32 }
                }
                _ => return None,
            },
            is_detached: role.has(Role::DETACHED),
            is_upgrading,
            owner: match self.owner_length.load(Relaxed) as usize {
                0 => Owner::Random([0, 1].map(|word| self.text[word].load(Relaxed))),
                length => Owner::Given(load_bytes(&self.text, length.min(Owner::MAX)).into()),
            },
            process: self.process.load(Relaxed),
            pid: self.pid.load(Relaxed),
            host: load_bytes(&self.text[24..], self.host_length.load(Relaxed) as usize),
            since: Moment(self.since.load(Relaxed)),
            expires: unless_none(&self.expires).map(Moment),
            fence: unless_none(&self.fence),
        };
        fence(Acquire);
        self.role_in(generation).map(|_| hold)
    }
}

fn next(generation: u64) -> u64 {
    (generation + 1) & GENERATION_MASK
}

/// A record's position and generation.
fn split(reference: u64) -> (usize, u64) {
    (((reference & REFERENCE_MASK) >> GENERATION_BITS) as usize, reference & GENERATION_MASK)
}

fn hold_in(head: u64) -> Option<(usize, u64)> {
    matches!(head >> 61, ALONE | JOINED).then(|| split(head))
}

fn is_named(head: u64) -> bool {
    matches!(head >> 61, FRESH | ALONE | JOINED) && head != SEALED
}
