//! Finding room for a new name, and evicting names that nobody holds.
//!
//! An idle name is evicted at random, as from a set-associative cache. One whose last holder died is
//! spared as long as that is cheap, because its slot is all that remembers the death.

use std::iter::once;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{Candidate, MAX_PROBE};
use crate::Result;
use crate::backend::shm::locks::holders::Holders;
use crate::backend::shm::locks::slot::SlotHead;
use crate::backend::shm::locks::storage::{Level, LockStorage, Shard};
use crate::backend::shm::locks::wait_queue::WaitQueue;
use crate::backend::shm::segment::Priority;
use crate::os::random;
use crate::sync::LockMode;

/// A new name takes one of this many slots from its home on, so that look-ups stay short.
const WINDOW: u32 = 8;
/// With this many abandoned names in its way, a new name evicts one rather than grow the table.
const TOO_MANY_ABANDONED: u32 = 4;

/// A sweep looks at this many slots, and at more for each name that it evicts, up to a limit.
const SWEEP_SLOTS: u32 = 4;
const SWEEP_REWARD: u32 = 32;
const LONGEST_SWEEP: u32 = 512;

/// Which slots a new name may take.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Victim {
    Unnamed,
    Idle,
    IdleOrAbandoned,
}

#[derive(Clone, Copy)]
pub struct Evictor<'a> {
    storage: &'a LockStorage,
}

impl<'a> Evictor<'a> {
    #[inline(always)]
    pub fn new(storage: &'a LockStorage) -> Self {
        Self { storage }
    }

    /// Sets the head of a slot near the name's home in some level to `Naming`.
    pub fn take_slot(
        self,
        shard: Shard<'a>,
        hash: u64,
        priority: Priority,
    ) -> Result<Candidate<'a>> {
        loop {
            let depth = shard.depth()?;
            let (primary, others) = (once(shard.primary(depth)), shard.secondary(depth));
            let all = primary.clone().chain(others.clone());
            let mut search = SlotSearch { evictor: self, shard, hash, priority, abandoned: 0 };
            if let Some(taken) = search.among(primary.clone(), Victim::Unnamed, WINDOW)? {
                return Ok(taken);
            }
            // Level 0 is too small to cache the names of a busy namespace.
            if depth == 1 && self.storage.grow_if_cheap(|priority| shard.grow(depth, priority))? {
                continue;
            }
            let mut taken = search.among(primary, Victim::Idle, WINDOW)?;
            for victim in [Victim::Unnamed, Victim::Idle] {
                if taken.is_none() {
                    taken = search.among(others.clone(), victim, WINDOW)?;
                }
            }
            if taken.is_none() && search.abandoned >= TOO_MANY_ABANDONED {
                taken = search.among(all.clone(), Victim::IdleOrAbandoned, WINDOW)?;
            }
            if let Some(taken) = taken {
                return Ok(taken);
            }
            if !shard.grow(depth, priority)? {
                // Going further slows the look-ups of this home for good, which only a bound hold is worth.
                let window = if priority == Priority::BoundHold { MAX_PROBE + 1 } else { WINDOW };
                let taken = search.among(all, Victim::IdleOrAbandoned, window)?;
                return taken.ok_or_else(|| self.storage.full(priority));
            }
        }
    }

    /// Frees the slot, unless its name is held, awaited or abandoned.
    #[cold]
    pub fn evict(self, candidate: Candidate) -> Result<bool> {
        let slot = candidate.slot;
        let word = slot.head.load(SeqCst);
        let head = SlotHead::from_word(word);
        let is_evictable = !matches!(head, SlotHead::Unnamed(_))
            && self.is_idle(candidate, head)?
            && !is_abandoned(candidate, head)
            && !WaitQueue::new(self.storage, slot).has_first_waiter()?;
        Ok(is_evictable && candidate.unname(word, slot.incarnation.load(SeqCst)))
    }

    /// Moves a CLOCK hand on over the levels other than the primary one, and evicts what is idle there.
    /// That empties them of the names whose holds expired, and so were never released.
    pub fn sweep(self, shard: Shard<'a>) -> Result<()> {
        let levels = shard.secondary(shard.depth()?).filter(|level| !level.is_empty());
        let Some(first) = levels.clone().min_by_key(|level| level.number) else { return Ok(()) };
        let (number, position) = shard.sweep_hand();
        let level = levels.filter(|level| level.number >= number).min_by_key(|level| level.number);
        let level = level.unwrap_or(first);
        let start = if level.number == number { position } else { 0 };
        let (mut position, mut budget) = (start, SWEEP_SLOTS);
        while position < level.len().min(start + budget.min(LONGEST_SWEEP)) {
            let candidate = Candidate::new(self.storage, level, position)?;
            // Asking whether a bound holder is alive would cost a system call.
            let holds =
                Holders::new(self.storage).active(candidate.index, candidate.slot.head())?;
            if !holds.iter().any(|hold| hold.is_bound()) && self.evict(candidate)? {
                budget += SWEEP_REWARD;
            }
            position += 1;
        }
        let hand =
            if position < level.len() { (level.number, position) } else { (level.number + 1, 0) };
        shard.set_sweep_hand(hand.0, hand.1);
        Ok(())
    }

    fn is_idle(self, candidate: Candidate, head: SlotHead) -> Result<bool> {
        match head {
            SlotHead::Naming(process) => Ok(!self.storage.segment.is_alive(process)?),
            _ => {
                let holders = Holders::new(self.storage);
                Ok(holders.room_for(LockMode::Exclusive, candidate.index, head)?.is_some())
            }
        }
    }
}

fn is_abandoned(candidate: Candidate, head: SlotHead) -> bool {
    head.is_named() && candidate.slot.abandonment().answer() == Some(true)
}

/// One name's search for a slot.
struct SlotSearch<'a> {
    evictor: Evictor<'a>,
    shard: Shard<'a>,
    hash: u64,
    priority: Priority,
    /// How many abandoned names it has passed over.
    abandoned: u32,
}

impl<'a> SlotSearch<'a> {
    fn among(
        &mut self,
        levels: impl Iterator<Item = Level<'a>>,
        victim: Victim,
        window: u32,
    ) -> Result<Option<Candidate<'a>>> {
        // Names that evicted the first idle one every time would keep evicting each other.
        let start = if victim == Victim::Idle { random::token()[0] as u32 % WINDOW } else { 0 };
        for level in levels {
            let (home, window) = (level.home(self.hash), window.min(level.len()));
            for distance in (start..window).chain(0..start) {
                let candidate =
                    Candidate::new(self.evictor.storage, level, home.wrapping_add(distance))?;
                let is_allowed =
                    self.priority == Priority::BoundHold || !candidate.is_for_bound_holds();
                if is_allowed && self.try_take(candidate, victim)? {
                    return Ok(Some(candidate));
                }
            }
        }
        Ok(None)
    }

    fn try_take(&mut self, candidate: Candidate, victim: Victim) -> Result<bool> {
        let (slot, level) = (candidate.slot, candidate.level);
        let naming = SlotHead::Naming(self.evictor.storage.segment.me()).word();
        let word = slot.head.load(SeqCst);
        let head = SlotHead::from_word(word);
        if let SlotHead::Unnamed(_) = head {
            level.add_name();
            let is_taken = slot.head.cas(word, naming);
            if !is_taken {
                level.remove_name();
            }
            return Ok(is_taken);
        }
        if victim == Victim::Unnamed || !self.evictor.is_idle(candidate, head)? {
            return Ok(false);
        }
        if is_abandoned(candidate, head) {
            if victim != Victim::IdleOrAbandoned {
                self.abandoned += 1;
                return Ok(false);
            }
            self.shard.note_forgotten(slot.hash.load(Relaxed));
        }
        Ok(slot.head.cas(word, naming))
    }
}
