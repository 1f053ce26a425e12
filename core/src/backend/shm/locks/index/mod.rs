//! From a name to its slot: a multi-level hash table, with linear probing inside each level.
//!
//! A name stays in the slot that it was added to, so growth moves nothing and stops nobody. A look-up
//! probes the shard's primary level, and then each other level that is not empty. A name that nobody
//! holds is only cached: it may be evicted at any time (`evict.rs`).
//!
//! Two processes may add one name at once. As in Dekker's algorithm, each first proposes its own slot
//! and then looks for the other's, so at least one of them sees the other and rejects a proposal.

mod evict;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use self::evict::Evictor;
use super::slot::{Abandonment, LockSlot, SlotHead, SlotKey, SlotRef};
use super::storage::{Level, LockStorage, Shard};
use crate::Result;
use crate::backend::shm::segment::Priority;
use crate::os::shared::prefetch;
use crate::sync::LockSpec;

/// No name is further from its home than this.
const MAX_PROBE: u32 = 63;

/// A slot, and where in its shard it is.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    level: Level<'a>,
    position: u32,
    index: u32,
    slot: &'a LockSlot,
}

impl<'a> Candidate<'a> {
    #[inline(always)]
    fn new(storage: &'a LockStorage, level: Level<'a>, position: u32) -> Result<Self> {
        let index = level.slot_at(position);
        Ok(Self { level, position, index, slot: storage.slot(index)? })
    }

    /// Some slots are kept from detached holds, so that a pile of them leaves room for bound ones.
    #[inline(always)]
    fn is_for_bound_holds(self) -> bool {
        self.position.is_multiple_of(if self.level.number == 0 { 2 } else { 8 })
    }

    /// Frees the slot, if its head is still `word`.
    fn unname(self, word: u64, incarnation: u32) -> bool {
        let is_freed = self.slot.head.cas(word, SlotHead::Unnamed(incarnation).word());
        if is_freed {
            self.level.remove_name();
        }
        is_freed
    }
}

/// What an object works out once about its name.
#[derive(Clone, Copy)]
pub struct NameHint {
    hash: u64,
    /// The slot in which the name is most likely to be.
    home: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct NameIndex<'a> {
    storage: &'a LockStorage,
}

impl<'a> NameIndex<'a> {
    #[inline(always)]
    pub fn new(storage: &'a LockStorage) -> Self {
        Self { storage }
    }

    /// Hashes the name and prefetches its slot, since that cache miss is most of a look-up.
    #[inline]
    pub fn prepare(self, spec: &LockSpec) -> NameHint {
        let key = SlotKey::of(spec);
        let hash = self.storage.hash(&key);
        let primary = self.storage.shard_of(&key, hash).and_then(|it| Ok(it.primary(it.depth()?)));
        let Ok(level) = primary else { return NameHint { hash, home: None } };
        let nearest = [0, 1].map(|distance| level.slot_at(level.home(hash).wrapping_add(distance)));
        nearest.into_iter().flat_map(|index| self.storage.slot(index)).for_each(prefetch);
        NameHint { hash, home: Some(nearest[0]) }
    }

    /// `None` means that nobody holds the name.
    pub fn find(self, spec: &LockSpec, hint: NameHint) -> Result<Option<SlotRef>> {
        let found = match self.find_cut(spec)? {
            None => self.lookup(&SlotKey::of(spec), hint.hash)?.find()?,
            found => found,
        };
        Ok(found.map(|(_, at)| at))
    }

    #[inline(never)]
    pub fn find_or_add(self, spec: &LockSpec, hint: NameHint) -> Result<SlotRef> {
        let key = SlotKey::of(spec);
        if let Some(index) = hint.home.filter(|_| !key.has_tail() && !spec.detached)
            && let Some((head, incarnation)) = self.storage.slot(index)?.matches(&key, &[])
            && head.is_named()
        {
            return Ok(SlotRef { index, incarnation });
        }
        self.probe_or_add(spec, hint)
    }

    /// An idle name moves out of a slot that has it cut, or that is kept from its kind of hold.
    #[inline(never)]
    fn probe_or_add(self, spec: &LockSpec, hint: NameHint) -> Result<SlotRef> {
        if let Some((cut, at)) = self.find_cut(spec)?
            && !Evictor::new(self.storage).evict(cut)?
        {
            return Ok(at);
        }
        let key = SlotKey::of(spec);
        let lookup = self.lookup(&key, hint.hash)?;
        if let Some((found, at)) = lookup.find()? {
            let must_move = spec.detached && found.is_for_bound_holds();
            if !must_move || !Evictor::new(self.storage).evict(found)? {
                return Ok(at);
            }
        }
        lookup.add_or_find(if spec.detached { Priority::DetachedHold } else { Priority::BoundHold })
    }

    /// For a name from version 1, which may be cut.
    pub fn import(self, key: &SlotKey, priority: Priority) -> Result<SlotRef> {
        self.lookup(key, self.storage.hash(key))?.add_or_find(priority)
    }

    /// Evicts the name if it is idle and in an overflow level. Those are then empty again once a pile
    /// of detached holds has gone, and look-ups skip them.
    pub fn evict_from_overflow(self, spec: &LockSpec, hint: NameHint) -> Result<()> {
        let key = SlotKey::of(spec);
        let lookup = self.lookup(&key, hint.hash)?;
        if lookup.shard.depth()? > 2
            && let Some((found, _)) = lookup.find()?
            && found.level.number > 1
        {
            Evictor::new(self.storage).evict(found)?;
        }
        Ok(())
    }

    /// Shows `visit` each slot that has a name.
    pub fn for_each(self, mut visit: impl FnMut(SlotRef) -> Result<()>) -> Result<()> {
        for shard in self.storage.shards() {
            let shard = shard?;
            let levels = (0..shard.depth()?).map(|number| shard.level(number));
            for level in levels.filter(|level| !level.is_empty()) {
                for position in 0..level.len() {
                    let Candidate { index, slot, .. } =
                        Candidate::new(self.storage, level, position)?;
                    if slot.head().is_named() {
                        visit(SlotRef { index, incarnation: slot.incarnation.load(SeqCst) })?;
                    }
                }
            }
        }
        Ok(())
    }

    /// A long name as version 1 kept it. Only the migration adds such a name, and never beside the
    /// whole one, so it can be looked for first without a race.
    #[inline(always)]
    fn find_cut(self, spec: &LockSpec) -> Result<Option<(Candidate<'a>, SlotRef)>> {
        if !SlotKey::of(spec).has_tail() || self.storage.header.has_cut_names.load(Relaxed) == 0 {
            return Ok(None);
        }
        self.find_cut_slowly(spec)
    }

    #[cold]
    fn find_cut_slowly(self, spec: &LockSpec) -> Result<Option<(Candidate<'a>, SlotRef)>> {
        let (label, bytes) = SlotKey::cut(spec);
        let key = SlotKey::from_version_1(label, &bytes);
        self.lookup(&key, self.storage.hash(&key))?.find()
    }

    #[inline(always)]
    fn lookup<'k>(self, key: &'k SlotKey, hash: u64) -> Result<NameLookup<'a, 'k>> {
        Ok(NameLookup {
            storage: self.storage,
            shard: self.storage.shard_of(key, hash)?,
            key,
            hash,
        })
    }
}

/// One name, and the shard that it belongs to.
#[derive(Clone, Copy)]
struct NameLookup<'a, 'k> {
    storage: &'a LockStorage,
    shard: Shard<'a>,
    key: &'k SlotKey<'k>,
    hash: u64,
}

impl<'a> NameLookup<'a, '_> {
    #[inline(always)]
    fn find(self) -> Result<Option<(Candidate<'a>, SlotRef)>> {
        self.search(|candidate, head, incarnation| {
            head.is_named().then_some((candidate, SlotRef { index: candidate.index, incarnation }))
        })
    }

    /// Shows `visit` each slot that has the name or is proposed for it, until it gives a value.
    #[inline(always)]
    fn search<T>(
        self,
        visit: impl Fn(Candidate<'a>, SlotHead, u32) -> Option<T> + Copy,
    ) -> Result<Option<T>> {
        let depth = self.shard.depth()?;
        match self.search_level(self.shard.primary(depth), visit)? {
            None => self.search_secondary(depth, visit),
            found => Ok(found),
        }
    }

    #[inline(never)]
    fn search_secondary<T>(
        self,
        depth: usize,
        visit: impl Fn(Candidate<'a>, SlotHead, u32) -> Option<T> + Copy,
    ) -> Result<Option<T>> {
        for level in self.shard.secondary(depth).filter(|level| !level.is_empty()) {
            if let Some(found) = self.search_level(level, visit)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn search_level<T>(
        self,
        level: Level<'a>,
        visit: impl Fn(Candidate<'a>, SlotHead, u32) -> Option<T>,
    ) -> Result<Option<T>> {
        let home = level.home(self.hash);
        let max_probe = self.storage.slot(level.slot_at(home))?.max_probe.load(SeqCst);
        for distance in 0..max_probe.min(MAX_PROBE) + 1 {
            let candidate = Candidate::new(self.storage, level, home.wrapping_add(distance))?;
            let tail = self.storage.name_tail(candidate.index, self.key.len())?;
            if let Some((head, incarnation)) = candidate.slot.matches(self.key, tail)
                && let Some(found) = visit(candidate, head, incarnation)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    #[cold]
    fn add_or_find(self, priority: Priority) -> Result<SlotRef> {
        Evictor::new(self.storage).sweep(self.shard)?;
        loop {
            if let Some(slot) = self.add(priority)? {
                return Ok(slot);
            }
            if let Some((_, slot)) = self.find()? {
                return Ok(slot);
            }
        }
    }

    /// The swap to `Fresh` commits. A process that dies before it leaves a slot that anyone may
    /// take. `None` when another process got in the way.
    fn add(self, priority: Priority) -> Result<Option<SlotRef>> {
        let mine = Evictor::new(self.storage).take_slot(self.shard, self.hash, priority)?;
        let home = mine.level.home(self.hash);
        let (home_slot, distance) =
            (self.storage.slot(mine.level.slot_at(home))?, mine.position.wrapping_sub(home));
        if home_slot.max_probe.load(SeqCst) < distance {
            home_slot.max_probe.fetch_max(distance);
        }
        let hash = self.hash as u32;
        let abandonment =
            if self.shard.may_have_forgotten(hash) { Abandonment::UNKNOWN } else { 0 };
        let tail = self.storage.name_tail(mine.index, self.key.len())?;
        let incarnation = mine.slot.rename(self.key, tail, hash, abandonment);
        let proposed = SlotHead::Proposed(incarnation).word();
        mine.slot.head.store(proposed, SeqCst);

        let winner = self.search(|other, head, incarnation| {
            (other.index != mine.index && !reject(other, head, incarnation)).then_some(())
        })?;
        if winner.is_some() {
            mine.unname(proposed, incarnation);
            return Ok(None);
        }
        let is_added = mine.slot.head.cas(proposed, SlotHead::Fresh(incarnation).word());
        Ok(is_added.then_some(SlotRef { index: mine.index, incarnation }))
    }
}

/// Rejects another slot's proposal of the name. False when it is too late: that slot has the name.
fn reject(rival: Candidate, head: SlotHead, incarnation: u32) -> bool {
    if head.is_named() {
        return false;
    }
    rival.unname(SlotHead::Proposed(incarnation).word(), incarnation)
        || !rival.slot.head().is_named()
        || rival.slot.incarnation.load(SeqCst) != incarnation
}
