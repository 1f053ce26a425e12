//! The bytes of a queue, as docs/formats/queue.md describes them.

use crate::backend::shm::segment::EventCount;
use crate::backend::shm::segment::latch::Latch;
use crate::os::shared::{Word32, Word64, shared_struct};

/// One for each priority, the highest first.
pub const LEVELS: usize = 201;
pub const DEFAULT_LEVEL: usize = LEVELS / 2;
pub const END_EVENTS: usize = 64;
/// A step changes a few dozen words, or a few for each node on a path through a treap.
pub const LOG_LENGTH: usize = 544;

/// In a token. It is set with no latch, perhaps after the record's memory was reused. So it is in the
/// last byte, which a payload covers only along with the other seven: a stale swap changes none.
pub const GIVEN_UP: u64 = u64::from_le(1 << 63);
/// In a worker: the process id is one of the file of version 1.
pub const OF_VERSION_1: u32 = 1 << 31;

shared_struct! {
    #[repr(align(64))]
    pub struct QueueRoot: 15744 bytes {
        pub latch: Latch,
        pub job_event: EventCount,
        /// Not 0 when the next job must also notify the namespace's event count.
        pub wakes_namespace: Word32,
        pub is_paused: Word32,
        pub next_sequence: Word64,
        /// Jobs with a lower sequence number were cleared.
        pub first_sequence: Word64,
        /// A hint: when `take` next tests whether the workers are alive.
        pub next_reap: Word64,
        /// Bytes that jobs take.
        pub used: Word64,
        /// Counts the tokens that were given up. While these two differ, reaping looks at every token.
        pub given_up: Word32,
        pub given_up_reaped: Word32,
        /// Until when one sleeper has promised to watch for deaths.
        pub watched_until: Word64,
        /// By [`Total`].
        pub totals: [Word64; 7],
        /// Of the file of version 1, while its workers may have jobs. Otherwise 0.
        pub old_inode: Word64,
        /// A bit for each level. The treaps of a level without its bit mean nothing.
        pub levels_in_use: [Word64; 4],
        /// By [`TreapName`].
        pub treaps: [TreapRoot; 6],
        /// How many of the deliveries are [`Stage::Cancelled`].
        pub cancelled: Word32,
        _spare: [Word32; 15],
        /// By the low bits of a job's hash.
        pub end_events: [EventCount; END_EVENTS],
        /// For each level: the ready jobs, and the delayed ones.
        pub levels: [[TreapRoot; 2]; LEVELS],
        pub log: UndoLog,
    }
}

#[derive(Clone, Copy)]
pub enum Total {
    Pushed,
    Started,
    Done,
    Retried,
    Failures,
    WaitMicros,
    RunMicros,
}

/// The treaps that all levels share.
#[derive(Clone, Copy)]
pub enum TreapName {
    Held,
    /// The running jobs that have a ttl.
    Deadlines,
    Failed,
    Done,
    /// Every job that is in a group.
    Groups,
    /// Every job that a worker has.
    Deliveries,
}

shared_struct! {
    pub struct TreapRoot: 16 bytes {
        pub top: Word32,
        /// The first job and the last.
        pub ends: [Word32; 2],
        pub count: Word32,
    }
}

shared_struct! {
    pub struct UndoLog: 8712 bytes {
        /// The number of the step in the high half, and of its entries in the low half.
        pub mark: Word64,
        pub entries: [UndoEntry; LOG_LENGTH],
    }
}

shared_struct! {
    pub struct UndoEntry: 16 bytes {
        /// A word's offset in the file, plus 1 if it has 64 bits.
        pub place: Word64,
        pub old: Word64,
    }
}

/// Where a job is in its life, which also says what its `time` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// In the index, but its push has not committed.
    Unborn,
    /// Its ready time.
    Ready,
    /// Its ready time, which may have come.
    Delayed,
    /// Behind the head of its group. The time is 0.
    Held,
    /// The end of its ttl.
    Running,
    /// When it failed.
    Failed,
    /// As `Failed`, but its worker has not let go, so it is still the head of its group.
    Cancelled,
    /// Until when it is kept, which may have passed.
    Done,
    /// Removed, but perhaps still in the index.
    Gone,
}

/// | Bits | Field |
/// |---|---|
/// | 0 to 6 | The [`Stage`] |
/// | 7 | Staged: part of a batch, and so unborn unless it is in its stage's treap |
/// | 8 to 15 | Losses, up to 255 |
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StateWord(pub u32);

impl StateWord {
    pub const UNBORN: Self = Self(Stage::Unborn as u32);
    /// No job: the record is a [`WorkerRecord`].
    pub const WORKER: Self = Self(0x7f);
    const STAGED: u32 = 1 << 7;

    pub fn staged(stage: Stage) -> Self {
        Self(stage as u32 | Self::STAGED)
    }

    #[inline]
    pub fn stage(self) -> Option<Stage> {
        use Stage::*;
        const ALL: [Stage; 9] =
            [Unborn, Ready, Delayed, Held, Running, Failed, Cancelled, Done, Gone];
        ALL.get(self.0 as usize & 0x7f).copied()
    }

    #[inline]
    pub fn is_staged(self) -> bool {
        self.0 & Self::STAGED != 0
    }

    #[inline]
    pub fn with_stage(self, stage: Stage) -> Self {
        Self(self.0 & !0xff | stage as u32)
    }

    pub fn losses(self) -> u32 {
        self.0 >> 8 & 0xff
    }

    pub fn with_losses(self, losses: u32) -> Self {
        Self(self.0 & 0xff | losses.min(0xff) << 8)
    }
}

shared_struct! {
    pub struct TreapLinks: 12 bytes {
        pub parent: Word32,
        /// Earlier and later.
        pub children: [Word32; 2],
    }
}

shared_struct! {
    /// The id, the group's name and the back-off follow, each padded to 8 bytes.
    pub struct JobRecord: 144 bytes {
        /// A [`StateWord`].
        pub state: Word32,
        /// From the low byte up: the level, the bytes of the id and of the group, the words of the back-off.
        pub shape: Word32,
        /// See [`Stage`].
        pub time: Word64,
        /// Rises with each push and requeue, and makes every key unique.
        pub sequence: Word64,
        /// In the treap of its stage, of the groups, and of the deliveries.
        pub links: [TreapLinks; 3],
        /// While it is delayed: the jobs in its subtree.
        pub subtree_size: Word32,
        /// Texts. The value is the payload, and once the job is done its result.
        pub value: Word32,
        pub message: Word32,
        pub error: Word32,
        pub attempts: Word32,
        /// 0 for no limit.
        pub max_attempts: Word32,
        /// A process id, perhaps with [`OF_VERSION_1`].
        pub worker: Word32,
        /// The hash of its group's name, or 0.
        pub group: Word64,
        /// Names the delivery, with [`GIVEN_UP`] once the worker has given up answering. 0 for none.
        pub token: Word64,
        /// Held: the end of its delay. Running: its ready time. Cancelled: the end of its ttl.
        pub due_at: Word64,
        /// 0 for a job of version 1.
        pub pushed_at: Word64,
        pub started_at: Word64,
        /// In nanoseconds.
        pub keep: Word64,
        /// The bits of a float.
        pub progress: Word64,
    }
}

shared_struct! {
    /// The bytes follow, and then those of the trace.
    pub struct TextHeader: 8 bytes {
        pub length: Word32,
        pub trace_length: Word32,
    }
}

shared_struct! {
    /// The name follows.
    pub struct WorkerRecord: 12 bytes {
        /// [`StateWord::WORKER`].
        pub state: Word32,
        pub process: Word32,
        pub name_length: Word32,
    }
}
