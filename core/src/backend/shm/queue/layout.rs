//! The bytes of a queue's segment, as `docs/formats/queue.md` describes them.

use crate::backend::shm::segment::latch::Latch;
use crate::backend::shm::segment::{BODY, EventCount, Format};
use crate::os::shared::{Byte, Word32, Word64, shared_struct};

pub const FORMAT: Format = Format { content: *b"queue   ", version: 1, upgrade: None };

pub const FIRST_PAGE: usize = BODY + size_of::<Root>();
pub const PER_PAGE: u32 = 64;
pub const TAIL_CONTENT: usize = 156;
/// The bytes of an id that fit in its job's head.
pub const SHORT_ID: usize = 40;
pub const END_BELLS: usize = 64;
/// A step changes a few dozen words. The odds of one that needs this many are below 2⁻⁶⁰.
pub const JOURNAL_LENGTH: usize = 256;

/// Counts from 1, so that zeroed memory is an empty queue.
pub type BlockId = u32;
pub const NO_BLOCK: BlockId = 0;

/// A time that never comes.
pub const NEVER: u64 = u64::MAX;

/// In a token, set with no latch and perhaps after the block has gone to a text. It is in the last
/// byte, which a text covers only along with the other seven, so a stale swap changes none.
pub const GIVEN_UP: u64 = u64::from_le(1 << 63);

/// Where a job is, which is also the index of its [`Line`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// By the time at which they became ready.
    Ready,
    /// By the time at which they are due, which may have come.
    Delayed,
    /// By the end of their ttl.
    Running,
    /// By the time at which they failed.
    Failed,
    /// By the time until which they are kept, which may have passed.
    Done,
}

impl Stage {
    pub const ALL: [Self; 5] =
        [Self::Ready, Self::Delayed, Self::Running, Self::Failed, Self::Done];
}

shared_struct! {
    #[repr(align(64))]
    pub struct Root: 4544 bytes {
        pub latch: Latch,
        pub job_bell: EventCount,
        /// Not 0 when a worker that waits for several queues must hear of a job.
        pub is_heard_in_hall: Word32,
        /// Counts the times that the queue was cleared.
        pub era: Word32,
        /// Of the hash of ids. Drawn once, so it also tells this segment from its successors.
        pub seed: Word64,
        /// A hint: when `take` next tests whether the workers are alive.
        pub next_patrol: Word64,
        /// Blocks that jobs occupy.
        pub used: Word32,
        /// Those of them that belong to done jobs.
        pub kept: Word32,
        /// Blocks above this number are free and in no list. So `touched - used` are in the list.
        pub touched: Word32,
        pub first_free: Word32,
        /// The number of the index's last bucket.
        pub last_bucket: Word32,
        pub lines: [Line; 5],
        pub end_bells: [EventCount; END_BELLS],
        /// The number of the step in the high half, and of its entries in the low half.
        pub journal_mark: Word64,
        pub journal: [Undo; JOURNAL_LENGTH],
    }
}

shared_struct! {
    pub struct Line: 16 bytes {
        pub top: Word32,
        /// The first job and the last.
        pub ends: [Word32; 2],
        pub count: Word32,
    }
}

shared_struct! {
    pub struct Undo: 16 bytes {
        /// A word's offset in the segment, plus 1 if it has 64 bits.
        pub place: Word64,
        pub old: Word64,
    }
}

shared_struct! {
    pub struct Page: 10496 bytes {
        pub buckets: [Word32; PER_PAGE as usize],
        pub heads: [Head; PER_PAGE as usize],
    }
}

shared_struct! {
    /// The same page, for the blocks that hold content.
    pub struct PageOfTails: 10496 bytes {
        _buckets: [Word32; PER_PAGE as usize],
        pub tails: [Tail; PER_PAGE as usize],
    }
}

shared_struct! {
    /// A block that is a job. Its texts are packed [`super::blocks::Text`]s.
    pub struct Head: 160 bytes {
        _link: Word32,
        pub hash: Word32,
        pub next_in_bucket: Word32,
        pub parent: Word32,
        /// Earlier and later in its line.
        pub children: [Word32; 2],
        /// What its line is ordered by.
        pub time: Word64,
        pub stage: Word32,
        pub attempts: Word32,
        /// 0 for no limit.
        pub max_attempts: Word32,
        pub losses: Word32,
        pub worker: Word32,
        pub id_length: Word32,
        /// Names the delivery, with [`GIVEN_UP`] once the worker has given up answering.
        /// 0 unless the job is running.
        pub token: Word64,
        /// While it runs: when it had become ready.
        pub ready_at: Word64,
        /// In nanoseconds.
        pub keep: Word64,
        /// The bits of a float.
        pub progress: Word64,
        /// The payload, and once the job is done its result.
        pub value: Word64,
        pub message: Word64,
        pub error: Word64,
        pub rest_of_id: Word64,
        pub id: [Word64; SHORT_ID / 8],
    }
}

shared_struct! {
    pub struct Tail: 160 bytes {
        /// The next block of a text or of the free list. It means nothing in the last of either.
        pub link: Word32,
        pub content: [Byte; TAIL_CONTENT],
    }
}
