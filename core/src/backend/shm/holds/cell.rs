//! What a name has for as long as it is in use, and until another name needs the room.

use std::borrow::Cow;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::record::RecordRef;
use crate::backend::shm::segment::{EventCount, ProcessId};
use crate::name::{CUT_MARK, Name};
use crate::os::shared::{Word32, Word64, fence, load_bytes, shared_struct};
use crate::sync::{LockKind, LockSpec};

const NAME_BYTES: usize = 64;
/// Of a longer name, this much is followed by 192 bits of its SHA-256.
const KEPT_OF_A_LONG_NAME: usize = 40;
const SEMAPHORE_LABEL: u32 = 1 << 16;

shared_struct! {
    /// With a name of up to 24 bytes, an uncontended acquire touches only the first cache line.
    #[repr(align(64))]
    pub struct Cell: 128 bytes {
        /// A [`Head`]. It never has the same value twice.
        pub head: Word64,
        /// An [`Abandonment`].
        pub abandonment: Word64,
        /// The ticket of the first waiter: see `line.rs`, as for `bell` and `turnstile`.
        pub front: Word64,
        pub bell: EventCount,
        /// Counts the names that the cell has had.
        pub incarnation: Word32,
        /// How far on any name that hashes to this cell was ever put.
        pub reach: Word32,
        /// The kind and the length of the name.
        label: Word32,
        name: [Word64; 8],
        /// Which groups of records have been in this name's crowd.
        pub crowd_groups: Word64,
        pub turnstile: Word32,
        /// The cell that the name hashes to.
        pub home: Word32,
        /// Whether an abandoned name that hashes to this cell had to be forgotten.
        pub has_forgotten: Word32,
        _unused: Word32,
    }
}

/// A cell while it has one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellRef {
    pub index: u32,
    pub incarnation: u32,
}

/// The word whose swap commits an acquire or a change of name. The numbers are incarnations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    Unnamed(u32),
    /// That process is writing a name. Only its death lets another take over.
    Naming(ProcessId),
    /// The name is written, but may be another cell's too. Anyone may turn it down.
    Proposed(u32),
    /// Named, and not acquired since.
    Fresh(u32),
    /// The last hold to be granted, which found no other. The name is free if it has ended.
    Alone(RecordRef),
    /// The last hold to be granted. Earlier ones may stand too: they are in the crowd.
    Crowded(RecordRef),
}

impl Head {
    #[inline]
    pub fn from_word(word: u64) -> Self {
        let rest = word & RecordRef::MASK;
        match word >> 61 {
            1 => Self::Naming(rest as u32),
            2 => Self::Proposed(rest as u32),
            3 => Self::Fresh(rest as u32),
            4 => Self::Alone(RecordRef(rest)),
            5 => Self::Crowded(RecordRef(rest)),
            _ => Self::Unnamed(rest as u32),
        }
    }

    #[inline]
    pub fn word(self) -> u64 {
        let (tag, rest): (u64, u64) = match self {
            Self::Unnamed(incarnation) => (0, incarnation.into()),
            Self::Naming(process) => (1, process.into()),
            Self::Proposed(incarnation) => (2, incarnation.into()),
            Self::Fresh(incarnation) => (3, incarnation.into()),
            Self::Alone(record) => (4, record.0),
            Self::Crowded(record) => (5, record.0),
        };
        tag << 61 | rest
    }

    #[inline]
    pub fn is_named(self) -> bool {
        matches!(self, Self::Fresh(_) | Self::Alone(_) | Self::Crowded(_))
    }

    #[inline]
    pub fn last_hold(self) -> Option<RecordRef> {
        if let Self::Alone(record) | Self::Crowded(record) = self { Some(record) } else { None }
    }
}

/// Two flags above the last hold that was abandoned, which keeps the word from repeating.
#[derive(Clone, Copy)]
pub struct Abandonment(pub u64);

impl Abandonment {
    pub const YES: u64 = 1 << 63;
    pub const UNKNOWN: u64 = 1 << 62;

    #[inline]
    pub fn answer(self) -> Option<bool> {
        (self.0 & Self::UNKNOWN == 0).then_some(self.0 & Self::YES != 0)
    }

    #[inline]
    pub fn cleared(self) -> u64 {
        self.0 & RecordRef::MASK
    }
}

/// A kind and a name, in the form that a cell keeps.
pub struct Key<'a> {
    label: u32,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Key<'a> {
    #[inline]
    pub fn of(spec: &'a LockSpec) -> Self {
        let name = spec.name.as_bytes();
        let kind = if spec.kind == LockKind::Semaphore { SEMAPHORE_LABEL } else { 0 };
        let bytes = if name.len() <= NAME_BYTES { name.into() } else { shorten(&spec.name).into() };
        Self { label: kind | name.len() as u32, bytes }
    }

    /// Little-endian, and the last one padded with zeros.
    #[inline]
    fn word(&self, position: usize) -> u64 {
        let rest = &self.bytes[position * 8..];
        match (rest.first_chunk(), self.bytes.last_chunk()) {
            (Some(whole), _) => u64::from_le_bytes(*whole),
            (None, Some(last)) => u64::from_le_bytes(*last) >> (64 - 8 * rest.len()),
            (None, None) => rest.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
        }
    }

    #[inline]
    fn words(&self) -> impl Iterator<Item = u64> {
        (0..self.bytes.len().div_ceil(8)).map(|position| self.word(position))
    }
}

#[cold]
fn shorten(name: &Name) -> Vec<u8> {
    let digest = &name.digest()[..NAME_BYTES - KEPT_OF_A_LONG_NAME];
    [&name.as_bytes()[..KEPT_OF_A_LONG_NAME], digest].concat()
}

impl Cell {
    #[inline]
    pub fn head(&self) -> Head {
        Head::from_word(self.head.load(SeqCst))
    }

    /// The head and the incarnation, if the cell has this name or is proposed for it.
    #[inline(always)]
    pub fn matches(&self, key: &Key) -> Option<(Head, u32)> {
        let (is_equal, head, incarnation) = self.read_name(|| {
            self.label.load(Relaxed) == key.label
                && key.words().zip(&self.name).all(|(wanted, word)| word.load(Relaxed) == wanted)
        })?;
        is_equal.then_some((head, incarnation))
    }

    /// The kind, and the name or its start. `None` when that incarnation is over.
    pub fn shown_name(&self, incarnation: u32) -> Option<(LockKind, Vec<u8>)> {
        let read = || (self.label.load(Relaxed), load_bytes(&self.name, NAME_BYTES));
        let ((label, mut name), _, _) =
            self.read_name(read).filter(|read| read.2 == incarnation)?;
        name.truncate((label as u16).into());
        if usize::from(label as u16) > NAME_BYTES {
            name.splice(KEPT_OF_A_LONG_NAME.., CUT_MARK.bytes());
        }
        Some((
            if label & SEMAPHORE_LABEL == 0 { LockKind::Lock } else { LockKind::Semaphore },
            name,
        ))
    }

    /// Gives what `read` saw of one whole name.
    #[inline(always)]
    fn read_name<T>(&self, read: impl Fn() -> T) -> Option<(T, Head, u32)> {
        loop {
            let incarnation = self.incarnation.load(Acquire);
            let head = self.head();
            if matches!(head, Head::Unnamed(_) | Head::Naming(_)) {
                return None;
            }
            let value = read();
            fence(Acquire);
            if self.incarnation.load(Relaxed) == incarnation {
                return Some((value, head, incarnation));
            }
        }
    }

    /// For the process that set the head to `Naming`. Gives the new incarnation.
    pub fn rename(&self, key: &Key, home: u32, abandonment: u64) -> u32 {
        let incarnation = self.incarnation.load(Relaxed).wrapping_add(1);
        self.incarnation.store(incarnation, Release);
        fence(Release);
        self.label.store(key.label, Relaxed);
        key.words().zip(&self.name).for_each(|(value, word)| word.store(value, Relaxed));
        self.home.store(home, Relaxed);
        self.crowd_groups.store(0, Relaxed);
        self.front.store(0, Relaxed);
        self.abandonment.store(abandonment | u64::from(incarnation), Relaxed);
        incarnation
    }
}
