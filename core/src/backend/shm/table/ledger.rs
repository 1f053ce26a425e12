//! The count of entries and the list of free blocks, which must change together with a link.
//!
//! A write drafts the next ledger, with the link that it is about to store. That store commits.
//! Until the turn is moved on, anyone can tell from the link which of the two ledgers is true.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::arena::{Arena, Checked, check};
use super::chain::Place;
use super::entry::Stored;
use super::layout::{BlockId, NO_BLOCK, StoredLedger};
use crate::os::shared::fence;

#[derive(Clone, Copy, Default)]
pub struct Ledger {
    pub entries: u32,
    /// Blocks that entries occupy.
    pub used: u32,
    /// Blocks from this number on are free and in no list. So `touched - used` are in the list.
    touched: u32,
    first_free: BlockId,
}

impl Ledger {
    /// Takes a list of blocks. Until this ledger is in force they stay free, and in their order.
    #[inline]
    pub fn allocate<'a>(&mut self, arena: &'a Arena, blocks: u32) -> Checked<Stored<'a>> {
        let block = self.take_block(arena)?;
        let first = Stored { block, head: arena.head(block)? };
        let mut last = first.head;
        for _ in 1..blocks {
            let block = self.take_block(arena)?;
            last.link.store(block, Relaxed);
            last = arena.head(block)?;
        }
        self.entries += 1;
        Ok(first)
    }

    #[inline]
    fn take_block(&mut self, arena: &Arena) -> Checked<BlockId> {
        self.used += 1;
        if self.used > self.touched {
            return Ok(std::mem::replace(&mut self.touched, self.used));
        }
        let next = arena.head(self.first_free)?.link.load(Relaxed);
        Ok(std::mem::replace(&mut self.first_free, next))
    }

    /// Until this ledger is in force the entry stays whole: nobody follows its last block's link.
    #[inline(always)]
    pub fn free(&mut self, arena: &Arena, entry: Stored<'_>) -> Checked<()> {
        let blocks = entry.blocks(arena)?;
        check(blocks <= self.used && self.entries > 0)?;
        let mut last = entry.head;
        for _ in 1..blocks {
            last = arena.head(last.link.load(Relaxed))?;
        }
        last.link.store(self.first_free, Relaxed);
        self.first_free = entry.block;
        self.used -= blocks;
        self.entries -= 1;
        Ok(())
    }
}

impl StoredLedger {
    #[inline]
    fn load(&self, arena: &Arena) -> Checked<Ledger> {
        let [entries, used, touched, first_free] =
            [&self.entries, &self.used, &self.touched, &self.first_free].map(|it| it.load(Relaxed));
        check(entries <= used && used <= touched && touched <= arena.capacity)?;
        Ok(Ledger { entries, used, touched, first_free })
    }

    #[inline]
    fn store(&self, ledger: Ledger) {
        self.entries.store(ledger.entries, Relaxed);
        self.used.store(ledger.used, Relaxed);
        self.touched.store(ledger.touched, Relaxed);
        self.first_free.store(ledger.first_free, Relaxed);
    }
}

impl Arena {
    #[inline]
    fn turn(&self) -> u32 {
        self.root.desk.turn.load(Acquire)
    }

    #[inline]
    fn ledger_of(&self, turn: u32) -> &StoredLedger {
        &self.root.ledgers[turn as usize % 2]
    }

    /// For the holder of the latch.
    #[inline]
    pub fn ledger(&self) -> Checked<Ledger> {
        self.ledger_of(self.turn()).load(self)
    }

    /// Makes `place` lead to `target`, and puts `ledger` in force. Needs the latch.
    #[inline(always)]
    pub fn commit(&self, place: &Place<'_>, target: BlockId, ledger: Ledger) {
        let turn = self.turn().wrapping_add(1);
        let draft = self.ledger_of(turn);
        draft.store(ledger);
        draft.bucket.store(place.number, Relaxed);
        draft.before.store(place.before, Relaxed);
        draft.target.store(target, Relaxed);
        draft.turn.store(turn, Release);
        place.link.store(target, Release);
        place.bucket.turn_readers_back();
        self.move_turn_to(turn);
    }

    /// Finishes a dead writer's commit if it got as far as the link, and else makes its draft change
    /// nothing. The turn moves on either way, or a reader could take the next draft for that one.
    pub fn settle_ledger(&self) -> Checked<()> {
        let next = self.turn().wrapping_add(1);
        let draft = self.ledger_of(next);
        if self.is_committed(next)? {
            self.bucket(draft.bucket.load(Relaxed))?.turn_readers_back();
        } else {
            draft.store(self.ledger()?);
        }
        self.move_turn_to(next);
        Ok(())
    }

    #[inline(always)]
    fn move_turn_to(&self, turn: u32) {
        self.root.desk.turn.store(turn, Release);
        // The next draft overwrites the old ledger, which must not be seen before the new turn is.
        fence(Release);
    }

    fn is_committed(&self, turn: u32) -> Checked<bool> {
        let draft = self.ledger_of(turn);
        if draft.turn.load(Acquire) != turn {
            return Ok(false);
        }
        let link = match draft.before.load(Relaxed) {
            NO_BLOCK => &self.bucket(draft.bucket.load(Relaxed))?.first,
            before => &self.head(before)?.next,
        };
        Ok(link.load(Acquire) == draft.target.load(Relaxed))
    }

    /// For a table that has no buckets, whose ledger nobody believes. Needs the latch.
    pub fn reset_ledger(&self) {
        let turn = self.turn();
        self.ledger_of(turn).store(Ledger::default());
        self.ledger_of(turn.wrapping_add(1)).turn.store(turn, Release);
    }

    /// The true ledger, without the latch. `None` when a write overtook this.
    pub fn peek_at_ledger(&self) -> Checked<Option<Ledger>> {
        let (shape, turn) = (self.shape(), self.turn());
        if shape.buckets() == 0 {
            return Ok(Some(Ledger::default()));
        }
        let next = turn.wrapping_add(1);
        let ledger = self.is_committed(next).and_then(|is_committed| {
            self.ledger_of(if is_committed { next } else { turn }).load(self)
        });
        fence(Acquire);
        (self.turn() == turn && self.shape() == shape).then_some(ledger).transpose()
    }
}
