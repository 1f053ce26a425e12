//! The state of one lock name: its holders and its wait queue. Once idle, a slot is reused for
//! another name. The name is read under a seqlock, whose sequence number is the *incarnation*.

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
    pub struct LockSlot: 128 bytes {
        /// A [`SlotHead`]. It never has the same value twice, so a swap of it has no ABA problem.
        pub head: Word64,
        /// An [`Abandonment`].
        pub abandonment: Word64,
        /// | Value | Meaning |
        /// |---|---|
        /// | 0 | There is no first waiter. |
        /// | a [`RecordRef`] | That waiter is first, and newcomers may barge. |
        /// | the same, with bit 63 | The slot is reserved for that waiter. |
        pub first_waiter: Word64,
        /// The futex on which the first waiter sleeps, and which a release increments.
        pub wake_seq: EventCount,
        /// Counts the names that the slot has had.
        pub incarnation: Word32,
        /// The furthest from here that a name with this home was ever put.
        pub max_probe: Word32,
        /// The name's length, with `SEMAPHORE_LABEL` for a semaphore.
        label: Word32,
        name: [Word64; 8],
        /// A bit for each group of records in which this name has had a co-holder.
        pub co_holder_groups: Word64,
        /// The futex on which the other waiters sleep. Incremented when the first waiter leaves.
        pub queue_seq: Word32,
        /// The slot that the name hashes to.
        pub home: Word32,
        /// Whether an abandoned name with this home was evicted.
        pub has_forgotten: Word32,
        _unused: Word32,
    }
}

/// A slot for as long as it has one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotRef {
    pub index: u32,
    pub incarnation: u32,
}

/// The word whose compare-and-swap commits an acquire or a change of name. A number is an incarnation.
///
/// | From | To | By |
/// |---|---|---|
/// | any that has no live holder | `Naming` | a process that adds a name |
/// | `Naming` | `Proposed` | that process, once it has written the name |
/// | `Proposed` | `Fresh` | that process, if no other slot has the name |
/// | `Proposed` | `Unnamed` | anyone who adds the same name |
/// | `Fresh`, `Alone`, `Joined` | `Alone` | an acquire that found no holder |
/// | `Alone`, `Joined` | `Joined` | an acquire that fits beside the holders |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotHead {
    Unnamed(u32),
    /// That process is writing a name. Only its death lets another take the slot.
    Naming(ProcessId),
    /// The name is written, but another slot may have it too.
    Proposed(u32),
    /// Named, and not acquired since.
    Fresh(u32),
    /// The latest hold, which had no co-holder. The name is free if that hold has ended.
    Alone(RecordRef),
    /// The latest hold. Earlier ones may be active too: they are the slot's co-holders.
    Joined(RecordRef),
}

impl SlotHead {
    #[inline]
    pub fn from_word(word: u64) -> Self {
        let rest = word & RecordRef::MASK;
        match word >> 61 {
            1 => Self::Naming(rest as u32),
            2 => Self::Proposed(rest as u32),
            3 => Self::Fresh(rest as u32),
            4 => Self::Alone(RecordRef(rest)),
            5 => Self::Joined(RecordRef(rest)),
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
            Self::Joined(record) => (5, record.0),
        };
        tag << 61 | rest
    }

    #[inline]
    pub fn is_named(self) -> bool {
        matches!(self, Self::Fresh(_) | Self::Alone(_) | Self::Joined(_))
    }

    #[inline]
    pub fn latest_hold(self) -> Option<RecordRef> {
        if let Self::Alone(record) | Self::Joined(record) = self { Some(record) } else { None }
    }
}

/// Whether the last exclusive holder died holding. The low 61 bits are its record, or else the
/// slot's incarnation: they keep the word from repeating.
///
/// | Flag | `wasAbandoned()` | Set |
/// |---|---|---|
/// | none | false | by each exclusive acquire |
/// | `YES` | true | before the dead holder's record is ended |
/// | `UNKNOWN` | null | for a new name that may have been evicted while abandoned |
#[derive(Clone, Copy)]
pub struct Abandonment(pub u64);

impl Abandonment {
    pub const YES: u64 = 1 << 63;
    pub const UNKNOWN: u64 = 1 << 62;

    #[inline]
    pub fn answer(self) -> Option<bool> {
        (self.0 & Self::UNKNOWN == 0).then_some(self.0 & Self::YES != 0)
    }
}

/// A kind and a name, in the form that a slot keeps.
pub struct SlotKey<'a> {
    label: u32,
    bytes: Cow<'a, [u8]>,
}

impl<'a> SlotKey<'a> {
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

impl LockSlot {
    #[inline]
    pub fn head(&self) -> SlotHead {
        SlotHead::from_word(self.head.load(SeqCst))
    }

    #[inline]
    pub fn abandonment(&self) -> Abandonment {
        Abandonment(self.abandonment.load(SeqCst))
    }

    /// For a new exclusive holder, which read `seen` before its hold was granted.
    pub fn clear_abandonment(&self, seen: Abandonment) {
        self.abandonment.cas(seen.0, seen.0 & RecordRef::MASK);
    }

    /// The head and the incarnation, if the slot has this name or is proposed for it.
    #[inline(always)]
    pub fn matches(&self, key: &SlotKey) -> Option<(SlotHead, u32)> {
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

    /// The seqlock's reader: repeats `read` until the name did not change under it.
    #[inline(always)]
    fn read_name<T>(&self, read: impl Fn() -> T) -> Option<(T, SlotHead, u32)> {
        loop {
            let incarnation = self.incarnation.load(Acquire);
            let head = self.head();
            if matches!(head, SlotHead::Unnamed(_) | SlotHead::Naming(_)) {
                return None;
            }
            let value = read();
            fence(Acquire);
            if self.incarnation.load(Relaxed) == incarnation {
                return Some((value, head, incarnation));
            }
        }
    }

    /// The seqlock's writer, for the process that set the head to `Naming`. Gives the new incarnation.
    pub fn rename(&self, key: &SlotKey, home: u32, abandonment: u64) -> u32 {
        let incarnation = self.incarnation.load(Relaxed).wrapping_add(1);
        self.incarnation.store(incarnation, Release);
        fence(Release);
        self.label.store(key.label, Relaxed);
        key.words().zip(&self.name).for_each(|(value, word)| word.store(value, Relaxed));
        self.home.store(home, Relaxed);
        self.co_holder_groups.store(0, Relaxed);
        self.first_waiter.store(0, Relaxed);
        self.abandonment.store(abandonment | u64::from(incarnation), Relaxed);
        incarnation
    }
}
