//! An undo log: steps that happen in full or not at all, and reading past one that is half done.
//!
//! The holder of the latch logs each word's old value before it changes the word. The store that
//! empties the log commits. Before that, a survivor puts the old values back, and a reader takes them
//! in place of the new. The log's mark is also the readers' seqlock.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::layout::UndoLog;
use crate::backend::shm::storage::{CLIENT_ROOT, Checked, Corrupt, Heap, check};
use crate::os::shared::{Shared, Word32, Word64, fence};

/// A word of either width.
pub trait AnyWord: Shared + Sized {
    type Value: Copy + PartialEq + Into<u64>;

    #[cfg_attr(feature = "probe", track_caller)]
    fn read(&self) -> Self::Value;
    #[cfg_attr(feature = "probe", track_caller)]
    #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
    fn write(&self, value: Self::Value);
    fn narrow(value: u64) -> Self::Value;

    /// As the log names it.
    #[inline]
    fn place(&self, heap: &Heap) -> u64 {
        heap.offset_of(self) as u64 + u64::from(size_of::<Self>() == 8)
    }
}

macro_rules! any_word {
    ($word:ty, $value:ty) => {
        impl AnyWord for $word {
            type Value = $value;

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

any_word!(Word32, u32);
any_word!(Word64, u64);

/// A consistent way to read the words that the log covers.
pub trait WordSource: Copy {
    fn get<W: AnyWord>(self, word: &W) -> W::Value;
}

/// The queue as of the last commit. It takes no latch.
pub struct Snapshot<'a> {
    heap: &'a Heap,
    log: &'a UndoLog,
    mark: u64,
    /// Places and old values, the earliest first.
    undone: Vec<(u64, u64)>,
}

impl<'a> Snapshot<'a> {
    pub fn begin(heap: &'a Heap, log: &'a UndoLog) -> Self {
        let mark = log.mark.load(Acquire);
        let entries = log.entries.iter().take(mark as u32 as usize);
        let undone = entries.map(|entry| (entry.place.read(), entry.old.read())).collect();
        Self { heap, log, mark, undone }
    }

    /// Whether what was read so far counts.
    pub fn is_valid(&self) -> bool {
        fence(Acquire);
        self.log.mark.read() == self.mark
    }

    /// Whether undoing the open step would write to these bytes of the file.
    pub fn has_entry_in(&self, bytes: Range<usize>) -> bool {
        self.undone.iter().any(|&(place, _)| bytes.contains(&(place as usize)))
    }
}

impl WordSource for &Snapshot<'_> {
    fn get<W: AnyWord>(self, word: &W) -> W::Value {
        let place = word.place(self.heap);
        let undone = self.undone.iter().find(|(changed, _)| *changed == place);
        undone.map_or_else(|| word.read(), |(_, old)| W::narrow(*old))
    }
}

/// One step, by the holder of the latch.
pub struct Transaction<'a> {
    heap: &'a Heap,
    log: &'a UndoLog,
    mark: Cell<u64>,
    /// Only damage makes a step that long.
    has_overflowed: Cell<bool>,
}

impl WordSource for &Transaction<'_> {
    #[inline]
    fn get<W: AnyWord>(self, word: &W) -> W::Value {
        word.read()
    }
}

impl<'a> Transaction<'a> {
    /// First undoes the step of a writer that died. The mapping must cover the whole file.
    #[inline]
    pub fn begin(heap: &'a Heap, log: &'a UndoLog) -> Checked<Self> {
        let mark = log.mark.read();
        let transaction = Self { heap, log, mark: mark.into(), has_overflowed: false.into() };
        if mark as u32 != 0 {
            transaction.roll_back()?;
        }
        Ok(transaction)
    }

    #[inline(always)]
    #[cfg_attr(feature = "probe", track_caller)]
    #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
    #[allow(deprecated, reason = "its callers are listed in its place")]
    pub fn set<W: AnyWord>(&self, word: &W, value: W::Value) {
        let (old, mark) = (word.read(), self.mark.get());
        if old != value {
            let Some(entry) = self.log.entries.get(mark as u32 as usize) else {
                std::hint::cold_path();
                return self.has_overflowed.set(true);
            };
            entry.place.write(word.place(self.heap));
            entry.old.write(old.into());
            self.move_mark(mark.wrapping_add(1));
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

    /// After an error, roll back.
    #[inline]
    pub fn commit(&self) -> Checked<()> {
        check(!self.has_overflowed.get()).map(|()| self.empty_log())
    }

    /// This too may be cut short and repeated.
    #[cold]
    pub fn roll_back(&self) -> Checked<()> {
        let entries = self.log.entries.get(..self.mark.get() as u32 as usize).ok_or(Corrupt)?;
        for entry in entries.iter().rev() {
            let (place, old) = (entry.place.read() as usize, entry.old.read());
            check((CLIENT_ROOT..self.heap.segment.length()).contains(&place))?;
            match place % 8 {
                half @ (0 | 4) => {
                    self.heap.at_offset::<[Word32; 2]>(place - half)?[half / 4].write(old as u32)
                }
                _ => self.heap.at_offset::<Word64>(place - 1)?.write(old),
            }
        }
        self.empty_log();
        Ok(())
    }

    #[inline]
    fn empty_log(&self) {
        let mark = self.mark.get();
        if mark as u32 != 0 {
            self.move_mark((mark | u64::from(u32::MAX)).wrapping_add(1));
            fence(Release);
        }
    }

    #[inline]
    fn move_mark(&self, mark: u64) {
        self.mark.set(mark);
        self.log.mark.write(mark);
    }
}
