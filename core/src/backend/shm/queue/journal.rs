//! Steps that happen in full or not at all, and reading past one that is half done.
//!
//! A writer notes each word's old value in the journal before it changes the word. The store that
//! empties the journal commits. Before that, a survivor puts the old values back, and a reader takes
//! them in place of the new. Content is written only to blocks that are free as of the last commit.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::arena::Arena;
use super::bell::News;
use super::layout::{JOURNAL_LENGTH, Root};
use crate::Result;
use crate::backend::shm::segment::BODY;
use crate::os::clock::Moment;
use crate::os::shared::{Word32, Word64, fence};

/// A word of either width.
pub trait Word: Sized {
    type Value: Copy + PartialEq + Into<u64>;
    const IS_WIDE: bool;

    #[cfg_attr(feature = "probe", track_caller)]
    fn read(&self) -> Self::Value;
    #[cfg_attr(feature = "probe", track_caller)]
    #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
    fn write(&self, value: Self::Value);
    fn narrow(value: u64) -> Self::Value;

    /// As the journal names it.
    #[inline]
    fn place(&self, root: &Root) -> u64 {
        let offset = std::ptr::from_ref(self).addr() - std::ptr::from_ref(root).addr() + BODY;
        offset as u64 + u64::from(Self::IS_WIDE)
    }
}

macro_rules! word {
    ($word:ty, $value:ty) => {
        impl Word for $word {
            type Value = $value;
            const IS_WIDE: bool = size_of::<Self>() == 8;

            #[inline]
            fn read(&self) -> $value {
                self.load(Relaxed)
            }

            #[inline]
            #[allow(deprecated, reason = "its callers are listed in its place")]
            fn write(&self, value: $value) {
                self.store(value, Release);
            }

            fn narrow(value: u64) -> $value {
                value as _
            }
        }
    };
}

word!(Word32, u32);
word!(Word64, u64);

/// A way to see the queue. Other modules add the methods that make up the queue's logic.
pub struct Access<'a, M> {
    pub arena: &'a Arena,
    pub root: &'a Root,
    pub now: Moment,
    mode: M,
}

pub type Reader<'a> = Access<'a, Reading>;
pub type Writer<'a> = Access<'a, Writing>;

pub trait Mode {
    fn get<W: Word>(&self, word: &W, root: &Root) -> W::Value;
}

impl<M: Mode> Access<'_, M> {
    #[inline]
    pub fn get<W: Word>(&self, word: &W) -> W::Value {
        self.mode.get(word, self.root)
    }
}

pub struct Reading {
    mark: u64,
    /// Places and old values, the earliest first.
    undone: Vec<(u64, u64)>,
    has_latch: bool,
}

impl Mode for Reading {
    fn get<W: Word>(&self, word: &W, root: &Root) -> W::Value {
        let place = word.place(root);
        let undone = self.undone.iter().find(|(changed, _)| *changed == place);
        undone.map_or_else(|| word.read(), |(_, old)| W::narrow(*old))
    }
}

impl<'a> Reader<'a> {
    /// Sees the queue as of the last commit, which takes no latch.
    pub fn begin(arena: &'a Arena, has_latch: bool) -> Self {
        let root = &*arena.root;
        let mark = root.journal_mark.load(Acquire);
        let entries = root.journal.iter().take(mark as u32 as usize);
        let undone = entries.map(|undo| (undo.place.read(), undo.old.read())).collect();
        Self { arena, root, now: Moment::now(), mode: Reading { mark, undone, has_latch } }
    }

    /// Whether no writer can be between two of its steps.
    pub fn has_latch(&self) -> bool {
        self.mode.has_latch
    }

    /// Whether what was read so far counts.
    pub fn is_valid(&self) -> bool {
        fence(Acquire);
        self.root.journal_mark.read() == self.mode.mark && self.arena.segment.is_unchanged()
    }
}

pub struct Writing {
    mark: Cell<u64>,
    news: Cell<News>,
}

impl Mode for Writing {
    #[inline]
    fn get<W: Word>(&self, word: &W, _: &Root) -> W::Value {
        word.read()
    }
}

impl<'a> Writer<'a> {
    /// For the holder of the latch, whose mapping covers the whole segment.
    #[inline]
    pub fn begin(arena: &'a Arena, now: Moment) -> Result<Self> {
        let root = &*arena.root;
        let mark = root.journal_mark.read();
        let mode = Writing { mark: Cell::new(mark), news: Cell::default() };
        let writer = Self { arena, root, now, mode };
        if mark as u32 != 0 {
            writer.undo(mark as u32 as usize)?;
        }
        Ok(writer)
    }

    /// Takes back a step whose writer died or failed. This too may be cut short and repeated.
    #[cold]
    fn undo(&self, length: usize) -> Result<()> {
        let segment = &self.arena.segment;
        for undo in
            self.root.journal.get(..length).ok_or_else(|| self.arena.damaged())?.iter().rev()
        {
            let (place, old) = (undo.place.read() as usize, undo.old.read());
            self.arena.check(place >= BODY)?;
            match place % 2 {
                0 => segment.view::<Word32>(place)?.write(old as u32),
                _ => segment.view::<Word64>(place - 1)?.write(old),
            }
        }
        self.commit();
        Ok(())
    }

    #[inline(always)]
    #[cfg_attr(feature = "probe", track_caller)]
    #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
    #[allow(deprecated, reason = "its callers are listed in its place")]
    pub fn set<W: Word>(&self, word: &W, value: W::Value) {
        let old = word.read();
        if old != value {
            let mark = self.mode.mark.get();
            let length = mark as u32 as usize;
            assert!(length < JOURNAL_LENGTH, "a step fits the journal");
            self.root.journal[length].place.write(word.place(self.root));
            self.root.journal[length].old.write(old.into());
            self.move_mark(mark + 1);
            word.write(value);
        }
    }

    /// For counts, which damage must not make overflow.
    #[inline(always)]
    #[cfg_attr(feature = "probe", track_caller)]
    #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
    #[allow(deprecated, reason = "its callers are listed in its place")]
    pub fn add(&self, word: &Word32, amount: i32) {
        self.set(word, word.read().saturating_add_signed(amount));
    }

    /// Ends a step. The next may reuse the blocks that this one freed.
    #[inline]
    pub fn commit(&self) {
        let mark = self.mode.mark.get();
        if mark as u32 != 0 {
            self.move_mark((mark | u64::from(u32::MAX)).wrapping_add(1));
            fence(Release);
        }
    }

    #[inline]
    fn move_mark(&self, mark: u64) {
        self.mode.mark.set(mark);
        self.root.journal_mark.write(mark);
    }

    /// Notes whom to wake once the latch is free.
    #[inline]
    pub fn announce(&self, news: News) {
        self.mode.news.set(self.mode.news.get().and(news));
    }

    /// Commits the last step.
    #[inline]
    pub fn finish(self) -> News {
        self.commit();
        self.mode.news.get()
    }
}
