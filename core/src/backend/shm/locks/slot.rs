//! The state of one lock name: its holders and its wait queue. Once idle, a slot is reused for
//! another name. The name is read under a seqlock, whose sequence number is the *incarnation*.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::record::RecordRef;
use crate::Result;
use crate::backend::shm::segment::{EventCount, ProcessId};
use crate::name::{CUT_MARK, Name};
use crate::os::shared::{Word32, Word64, fence, load_bytes, shared_struct};
use crate::sync::{LockKind, LockSpec};

/// Of a name, this much is in the slot. The rest is in its *tail*: the words that follow the slot.
const INLINE_BYTES: usize = 64;
/// Of a longer name, version 1 kept this much, followed by 192 bits of its SHA-256.
const KEPT_OF_A_CUT_NAME: usize = 40;

/// In `label`, above the length.
const SEMAPHORE_LABEL: u32 = 1 << 16;
const CUT_LABEL: u32 = 1 << 17;

#[inline(always)]
pub fn tail_words(name_length: usize) -> usize {
    name_length.saturating_sub(INLINE_BYTES).div_ceil(8)
}

shared_struct! {
    /// With a name of up to 24 bytes, an uncontended acquire touches only the first cache line.
    #[repr(align(64))]
    pub struct LockSlot: 128 bytes {
        /// A [`SlotHead`]. No value that names a hold ever comes back, so an acquire has no ABA problem.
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
        /// The name's length, with `SEMAPHORE_LABEL` and `CUT_LABEL`.
        label: Word32,
        name: [Word64; 8],
        /// For each pool, a bit for each group of chunks in which this name has had a co-holder.
        pub co_holder_groups: [Word32; 3],
        /// The futex on which the other waiters sleep. Incremented when the first waiter leaves.
        pub queue_seq: Word32,
        /// The low half of the name's hash.
        pub hash: Word32,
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
/// | any that has no live holder | `Unnamed` | a process that evicts the name |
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

    #[inline]
    pub fn flags(self) -> u64 {
        self.0 & !RecordRef::MASK
    }
}

/// A kind and a name, in the form that a slot keeps.
pub struct SlotKey<'a> {
    label: u32,
    bytes: &'a [u8],
}

impl<'a> SlotKey<'a> {
    #[inline]
    pub fn of(spec: &'a LockSpec) -> Self {
        let name = spec.name.as_bytes();
        let kind = if spec.kind == LockKind::Semaphore { SEMAPHORE_LABEL } else { 0 };
        Self { label: kind | name.len() as u32, bytes: name }
    }

    /// The label and the bytes under which version 1 kept a name that has a tail.
    pub fn cut(spec: &LockSpec) -> (u32, Vec<u8>) {
        let digest = &spec.name.digest()[..INLINE_BYTES - KEPT_OF_A_CUT_NAME];
        (SlotKey::of(spec).label, [&spec.name.as_bytes()[..KEPT_OF_A_CUT_NAME], digest].concat())
    }

    pub fn from_version_1(label: u32, bytes: &'a [u8]) -> Self {
        let is_cut = usize::from(label as u16) > INLINE_BYTES;
        Self { label: if is_cut { label | CUT_LABEL } else { label }, bytes }
    }

    pub fn is_cut(&self) -> bool {
        self.label & CUT_LABEL != 0
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline(always)]
    pub fn has_tail(&self) -> bool {
        self.len() > INLINE_BYTES
    }

    #[inline(always)]
    pub fn hash(&self, seed: u64) -> u64 {
        xxh3_64_with_seed(self.bytes, seed ^ u64::from(self.label >> 16))
    }

    /// The kind and the name, as a user sees them.
    pub fn shown(&self) -> (LockKind, Vec<u8>) {
        let kind =
            if self.label & SEMAPHORE_LABEL == 0 { LockKind::Lock } else { LockKind::Semaphore };
        match self.bytes.get(..KEPT_OF_A_CUT_NAME).filter(|_| self.is_cut()) {
            Some(start) => (kind, [start, CUT_MARK.as_bytes()].concat()),
            None => (kind, self.bytes.to_vec()),
        }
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

    #[inline(never)]
    fn has_as_tail(&self, tail: &[Word64]) -> bool {
        (INLINE_BYTES / 8..)
            .zip(tail)
            .all(|(position, word)| word.load(Relaxed) == self.word(position))
    }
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
    pub fn matches(&self, key: &SlotKey, tail: &[Word64]) -> Option<(SlotHead, u32)> {
        let (is_equal, head, incarnation) = self.read_name(|| {
            self.label.load(Relaxed) == key.label
                && key.words().zip(&self.name).all(|(wanted, word)| word.load(Relaxed) == wanted)
                && (tail.is_empty() || key.has_as_tail(tail))
        })?;
        is_equal.then_some((head, incarnation))
    }

    /// `None` when that incarnation is over. `tail_for` gives the tail of a name of some length.
    pub fn shown_name<'a>(
        &self,
        incarnation: u32,
        tail_for: impl Fn(usize) -> Result<&'a [Word64]>,
    ) -> Result<Option<(LockKind, Vec<u8>)>> {
        let read = || {
            let label = self.label.load(Relaxed);
            let length = if label & CUT_LABEL == 0 {
                Name::MAX.min((label as u16).into())
            } else {
                INLINE_BYTES
            };
            let mut bytes = load_bytes(&self.name, length);
            bytes.extend(load_bytes(tail_for(length)?, length - bytes.len()));
            Ok(SlotKey { label, bytes: &bytes }.shown())
        };
        self.read_name(read).filter(|read| read.2 == incarnation).map(|read| read.0).transpose()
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
    pub fn rename(&self, key: &SlotKey, tail: &[Word64], hash: u32, abandonment: u64) -> u32 {
        let incarnation = self.incarnation.load(Relaxed).wrapping_add(1);
        self.incarnation.store(incarnation, Release);
        fence(Release);
        self.label.store(key.label, Relaxed);
        key.words()
            .zip(self.name.iter().chain(tail))
            .for_each(|(value, word)| word.store(value, Relaxed));
        self.hash.store(hash, Relaxed);
        self.co_holder_groups.iter().for_each(|groups| groups.store(0, Relaxed));
        self.first_waiter.store(0, Relaxed);
        self.abandonment.store(abandonment | u64::from(incarnation), Relaxed);
        incarnation
    }
}
