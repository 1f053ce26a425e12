//! An entry's content, which runs through a list of blocks.

use std::sync::atomic::Ordering::Relaxed;

use super::arena::{Arena, Checked, check};
use super::layout::{BlockId, Head, blocks_for};
use crate::os::shared::{Byte, Word32, copy_in, copy_out, equals};
use crate::table::Table;

/// The most reads that count in an entry's favour.
pub const MAX_USES: u32 = 3;

#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub block: BlockId,
    pub head: &'a Head,
}

/// A position in an entry's content.
pub struct Cursor<'a> {
    arena: &'a Arena,
    /// What is left of the present block.
    rest: &'a [Byte],
    link: &'a Word32,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(arena: &'a Arena, head: &'a Head) -> Self {
        Self { arena, rest: &head.content, link: &head.link }
    }

    /// Moves on by `length` bytes, and shows `visit` each piece of them with its offset.
    #[inline(always)]
    fn advance(&mut self, length: usize, mut visit: impl FnMut(&[Byte], usize)) -> Checked<()> {
        let mut done = 0;
        while length - done > self.rest.len() {
            std::hint::cold_path();
            visit(self.rest, done);
            done += self.rest.len();
            let tail = self.arena.tail(self.link.load(Relaxed))?;
            (self.rest, self.link) = (&tail.content, &tail.link);
        }
        let (piece, rest) = self.rest.split_at(length - done);
        visit(piece, done);
        self.rest = rest;
        Ok(())
    }

    #[inline(always)]
    pub fn write(&mut self, bytes: &[u8]) -> Checked<()> {
        self.advance(bytes.len(), |piece, at| copy_in(piece, &bytes[at..][..piece.len()]))
    }

    /// Replaces the contents of `bytes`.
    #[inline(always)]
    pub fn read(&mut self, length: usize, bytes: &mut Vec<u8>) -> Checked<()> {
        bytes.clear();
        bytes.reserve(length);
        self.advance(length, |piece, _| copy_out(piece, bytes))
    }

    #[inline(always)]
    pub fn matches(&mut self, bytes: &[u8]) -> Checked<bool> {
        let mut is_equal = true;
        self.advance(bytes.len(), |piece, at| {
            is_equal &= equals(piece, &bytes[at..][..piece.len()]);
        })?;
        Ok(is_equal)
    }
}

impl<'a> Stored<'a> {
    #[inline(always)]
    pub fn has_key(self, arena: &Arena, key: &[u8]) -> Checked<bool> {
        Ok(self.head.key_length.load(Relaxed) as usize == key.len()
            && Cursor::new(arena, self.head).matches(key)?)
    }

    pub fn read_key(self, arena: &Arena, key: &mut Vec<u8>) -> Checked<()> {
        Cursor::new(arena, self.head).read(self.lengths(arena)?.0, key)
    }

    #[inline(always)]
    pub fn read_value(self, arena: &Arena, value: &mut Vec<u8>) -> Checked<()> {
        let (mut cursor, length) = self.value(arena)?;
        cursor.read(length, value)
    }

    pub fn has_value(self, arena: &Arena, value: &[u8]) -> Checked<bool> {
        let (mut cursor, length) = self.value(arena)?;
        Ok(length == value.len() && cursor.matches(value)?)
    }

    #[inline(always)]
    fn value(self, arena: &'a Arena) -> Checked<(Cursor<'a>, usize)> {
        let (key, value) = self.lengths(arena)?;
        let mut cursor = Cursor::new(arena, self.head);
        cursor.advance(key, |_, _| ())?;
        Ok((cursor, value))
    }

    #[inline]
    pub fn blocks(self, arena: &Arena) -> Checked<u32> {
        self.lengths(arena).map(|(key, value)| blocks_for(key + value))
    }

    #[inline]
    fn lengths(self, arena: &Arena) -> Checked<(usize, usize)> {
        let key = self.head.key_length.load(Relaxed) as usize;
        let value = self.head.value_length.load(Relaxed) as usize;
        check(key <= Table::MAX_KEY && value <= arena.max_value)?;
        Ok((key, value))
    }

    #[inline]
    pub fn hash(self) -> u32 {
        self.head.hash.load(Relaxed)
    }

    #[inline]
    pub fn expiry(self) -> u64 {
        self.head.expiry.load(Relaxed)
    }

    /// Stores nothing once the count is at its top, so readers of a hot key share its cache line.
    #[inline]
    pub fn note_use(self) {
        let uses = self.head.uses.load(Relaxed);
        if uses < MAX_USES {
            self.head.uses.store(uses + 1, Relaxed);
        }
    }
}
