//! Free blocks, and the strings of bytes that are kept in lists of blocks.
//!
//! A step takes all its blocks before it frees any, or undoing it could not bring their content back.

use super::journal::{Access, Mode, Word, Writer};
use super::layout::{BlockId, NO_BLOCK, TAIL_CONTENT};
use crate::Result;
use crate::os::shared::{Word64, copy_in, copy_out};

/// A string in one word: its first block in the high half, its length in the low half.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Text(pub u64);

impl Text {
    pub const ABSENT: Self = Self(0);
    /// There was a text, but no room for it.
    pub const DROPPED: Self = Self::new(u32::MAX - 1, 0);
    /// A result that the next step stores. Dropped, if its writer is gone.
    pub const COMING: Self = Self::new(u32::MAX - 2, 0);
    const EMPTY: Self = Self::new(u32::MAX, 0);

    const fn new(first: BlockId, length: u32) -> Self {
        Self((first as u64) << 32 | length as u64)
    }

    pub fn first(self) -> BlockId {
        (self.0 >> 32) as u32
    }

    fn length(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline]
    pub fn blocks(self) -> u32 {
        blocks_for(self.length())
    }
}

#[inline]
pub fn blocks_for(length: usize) -> u32 {
    u32::try_from(length.div_ceil(TAIL_CONTENT)).unwrap_or(u32::MAX)
}

impl<M: Mode> Access<'_, M> {
    #[inline]
    pub fn text(&self, field: &Word64) -> Text {
        Text(self.get(field))
    }

    /// `None` when it is absent or was not stored.
    #[inline]
    pub fn read(&self, text: Text) -> Result<Option<Vec<u8>>> {
        if [Text::ABSENT, Text::DROPPED, Text::COMING].contains(&text) {
            return Ok(None);
        }
        self.arena.check(text.blocks() <= self.arena.capacity)?;
        let mut bytes = Vec::with_capacity(text.length());
        let mut block = text.first();
        while bytes.len() < text.length() {
            let tail = self.arena.tail(block)?;
            copy_out(&tail.content[..TAIL_CONTENT.min(text.length() - bytes.len())], &mut bytes);
            block = tail.link.read();
        }
        Ok(Some(bytes))
    }
}

impl Writer<'_> {
    #[inline]
    pub fn free_blocks(&self) -> u32 {
        self.arena.capacity.saturating_sub(self.root.used.read())
    }

    /// There must be room. The free list is taken in its order, so its links need no undoing.
    #[inline]
    pub fn take_block(&self) -> Result<BlockId> {
        let mut stock = self.stock();
        let block = stock.take(self)?;
        self.restock(stock);
        Ok(block)
    }

    /// There must be room.
    #[inline]
    pub fn store(&self, bytes: &[u8]) -> Result<Text> {
        if bytes.is_empty() {
            return Ok(Text::EMPTY);
        }
        let mut stock = self.stock();
        let first = stock.take(self)?;
        let mut tail = self.arena.tail(first)?;
        let mut rest = bytes;
        while let Some((chunk, later @ [_, ..])) = rest.split_at_checked(TAIL_CONTENT) {
            copy_in(&tail.content, chunk);
            let block = stock.take(self)?;
            tail.link.write(block);
            (tail, rest) = (self.arena.tail(block)?, later);
        }
        copy_in(&tail.content, rest);
        self.restock(stock);
        Ok(Text::new(first, bytes.len() as u32))
    }

    /// Frees the text that the field had.
    #[inline]
    pub fn replace(&self, field: &Word64, text: Text) -> Result<()> {
        self.free_text(self.text(field))?;
        self.set(field, text.0);
        Ok(())
    }

    #[inline]
    pub fn free_text(&self, text: Text) -> Result<()> {
        if text.length() == 0 { Ok(()) } else { self.free(text.first(), text.blocks()) }
    }

    /// The list stays whole: nobody follows its last block's link.
    #[inline]
    pub fn free(&self, first: BlockId, blocks: u32) -> Result<()> {
        let used = self.root.used.read();
        self.arena.check(blocks <= used.min(self.arena.capacity))?;
        let mut last = self.arena.tail(first)?;
        for _ in 1..blocks {
            last = self.arena.tail(last.link.read())?;
        }
        last.link.write(self.root.first_free.read());
        self.set(&self.root.first_free, first);
        self.set(&self.root.used, used - blocks);
        Ok(())
    }

    pub fn free_all_blocks(&self) {
        self.restock(Stock { used: 0, touched: 0, first_free: NO_BLOCK });
    }

    #[inline]
    fn stock(&self) -> Stock {
        let root = self.root;
        Stock {
            used: root.used.read(),
            touched: root.touched.read(),
            first_free: root.first_free.read(),
        }
    }

    #[inline(always)]
    fn restock(&self, stock: Stock) {
        self.set(&self.root.used, stock.used);
        self.set(&self.root.touched, stock.touched);
        self.set(&self.root.first_free, stock.first_free);
    }
}

/// The root's fields of these names, kept apart so that a long text takes few entries of the journal.
struct Stock {
    used: u32,
    touched: u32,
    first_free: BlockId,
}

impl Stock {
    #[inline]
    fn take(&mut self, writer: &Writer<'_>) -> Result<BlockId> {
        self.used = self.used.saturating_add(1);
        if self.used > self.touched {
            self.touched = self.used;
            return Ok(self.touched);
        }
        let next = writer.arena.tail(self.first_free)?.link.read();
        Ok(std::mem::replace(&mut self.first_free, next))
    }
}
