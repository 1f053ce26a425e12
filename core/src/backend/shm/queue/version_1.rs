//! Reading a queue of format version 1, and nothing else: see docs/formats/queue.md.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use super::file::{SHORT_WAIT, damaged};
use super::layout::GIVEN_UP;
use super::report::unix_time;
use super::text::DROPPED_REMARK;
use crate::Result;
use crate::backend::shm::segment::latch::{self, Latch};
use crate::backend::shm::segment::{BODY, Segment};
use crate::os::clock::Moment;
use crate::os::mapping::View;
use crate::os::shared::{Byte, Shared, Word32, Word64, cast, copy_out, load_bytes, shared_struct};
use crate::queue::{JobCounts, JobId, JobState};

const PER_PAGE: u32 = 64;
const SHORT_ID: usize = 40;
/// A path this long is a cycle.
const DEEPEST: usize = 256;
/// In the order of their treaps.
const STATES: [JobState; 5] =
    [JobState::Ready, JobState::Delayed, JobState::Running, JobState::Failed, JobState::Done];

shared_struct! {
    struct OldQueueRoot: 4544 bytes {
        latch: Latch,
        _before_treaps: [Word32; 12],
        /// Each: its top, first and last job, and its count.
        treaps: [[Word32; 4]; 5],
        _events: [Word32; 65],
        log_mark: Word64,
        /// Each: a word's offset, plus 1 if it has 64 bits, and its old value.
        log: [[Word64; 2]; 256],
        _padding: [Word64; 6],
    }
}

shared_struct! {
    #[repr(align(8))]
    struct OldQueuePage: 10496 bytes {
        _buckets: [Word32; PER_PAGE as usize],
        /// Each an [`OldHead`], or a link and a piece of a text.
        blocks: [[Byte; 160]; PER_PAGE as usize],
    }
}

shared_struct! {
    struct OldHead: 160 bytes {
        _links: [Word32; 4],
        children: [Word32; 2],
        time: Word64,
        _stage: Word32,
        attempts: Word32,
        max_attempts: Word32,
        losses: Word32,
        worker: Word32,
        id_length: Word32,
        token: Word64,
        ready_at: Word64,
        keep: Word64,
        progress: Word64,
        /// The value, the message, the error and the rest of the id.
        texts: [Word64; 4],
        id: [Word64; SHORT_ID / 8],
    }
}

/// A job as version 1 had it. Times are on the monotonic clock, where `u64::MAX` is never.
pub struct OldJob {
    pub id: JobId,
    /// `Delayed` even if its time has come, and `Done` even if it is no longer kept.
    pub state: JobState,
    /// Ready and delayed: its ready time. Running: the end of its ttl. Failed: when. Done: until when
    /// it is kept.
    pub time: Moment,
    pub attempts: u32,
    pub max_attempts: Option<u32>,
    pub losses: u32,
    /// `None` for ever.
    pub keep: Option<Duration>,
    pub progress: f64,
    /// The payload, or the result of a job that is done. `None` for a result that had no room.
    pub value: Option<Vec<u8>>,
    pub message: Option<Vec<u8>>,
    pub error: Option<Vec<u8>>,
    /// Of a job that is running.
    pub delivery: Option<OldDelivery>,
}

pub struct OldDelivery {
    /// The byte of the old file that the worker locks for as long as it lives.
    pub worker: u32,
    /// The worker lives on, but will not answer.
    pub is_given_up: bool,
    pub ready_at: Moment,
}

/// Shows `visit` every job, state by state and each state's in their order. The segment must be retired.
pub fn for_each_job(old: &Segment, mut visit: impl FnMut(OldJob) -> Result<()>) -> Result<()> {
    let root: View<OldQueueRoot> = old.view(BODY)?;
    // Old writers look at the status under the latch, so once that has been free none changes anything.
    root.latch.lock_quietly(old, old.timeout())?.ok_or_else(|| latch::timed_out(old))?;
    let queue = OldQueue::over(old)?;
    for (treap, state) in STATES.into_iter().enumerate() {
        queue.walk(treap, |head| visit(queue.job(head, state)?).map(|()| true))?;
    }
    old.confirm()
}

/// For a file that the old code may still be writing. Jobs of dead workers count as running.
pub fn counts(old: &Segment) -> Result<JobCounts> {
    let (root, now) = (old.view::<OldQueueRoot>(BODY)?, Moment::now());
    // Without the latch, its holder is stopped and changes nothing either.
    let _latch = root.latch.lock_quietly(old, SHORT_WAIT)?;
    let (queue, mut due, mut oldest) = (OldQueue::over(old)?, 0, u64::MAX);
    for treap in [0, 1] {
        queue.walk(treap, |head| {
            let time = queue.get(&head.time);
            let is_due = treap == 1 && time <= now.0;
            oldest = if treap == 0 || is_due { oldest.min(time) } else { oldest };
            due += u64::from(is_due);
            Ok(is_due)
        })?;
    }
    let [ready, delayed, running, failed, _] =
        queue.root.treaps.each_ref().map(|treap| u64::from(queue.get_narrow(&treap[3])));
    let oldest_ready_at = (oldest != u64::MAX).then(|| unix_time(oldest));
    Ok(JobCounts {
        ready: ready + due,
        delayed: delayed.saturating_sub(due),
        running,
        failed,
        oldest_ready_at,
        unknown: &[],
    })
}

/// As of the last commit.
struct OldQueue<'a> {
    segment: &'a Segment,
    root: View<OldQueueRoot>,
    pages: View<[OldQueuePage]>,
    /// The undo log of a writer that died: offsets and old values, the earliest first.
    undone: Vec<(u64, u64)>,
}

impl<'a> OldQueue<'a> {
    fn over(segment: &'a Segment) -> Result<Self> {
        let (root, first_page) =
            (segment.view::<OldQueueRoot>(BODY)?, BODY + size_of::<OldQueueRoot>());
        let pages = segment.length().saturating_sub(first_page) / size_of::<OldQueuePage>();
        let log = root.log.iter().take(root.log_mark.load(Acquire) as u32 as usize);
        let undone =
            log.map(|[place, old]| (place.load(Relaxed) & !1, old.load(Relaxed))).collect();
        Ok(Self { segment, pages: segment.slice(first_page, pages)?, root, undone })
    }

    fn old_value(&self, word: &impl Shared) -> Option<u64> {
        let start = std::ptr::from_ref(&*self.root).addr() - BODY;
        let offset = (std::ptr::from_ref(word).addr() - start) as u64;
        self.undone.iter().find(|(place, _)| *place == offset).map(|(_, old)| *old)
    }

    fn get(&self, word: &Word64) -> u64 {
        self.old_value(word).unwrap_or_else(|| word.load(Relaxed))
    }

    fn get_narrow(&self, word: &Word32) -> u32 {
        self.old_value(word).map_or_else(|| word.load(Relaxed), |old| old as u32)
    }

    fn check<T>(&self, found: Option<T>) -> Result<T> {
        found.ok_or_else(|| damaged(self.segment))
    }

    /// Blocks count from 1.
    fn block(&self, number: u32) -> Result<&[Byte]> {
        let place = number.wrapping_sub(1);
        let page = self.check(self.pages.get((place / PER_PAGE) as usize))?;
        Ok(&page.blocks[(place % PER_PAGE) as usize])
    }

    fn capacity(&self) -> usize {
        self.pages.len() * PER_PAGE as usize
    }

    /// In order, for as long as `visit` gives true.
    fn walk(&self, treap: usize, mut visit: impl FnMut(&OldHead) -> Result<bool>) -> Result<()> {
        let (mut next, mut path) = (self.get_narrow(&self.root.treaps[treap][0]), Vec::new());
        for _ in 0..=self.capacity() {
            while next != 0 {
                let head: &OldHead =
                    self.check(cast(self.block(next)?).filter(|_| path.len() < DEEPEST))?;
                path.push(head);
                next = self.get_narrow(&head.children[0]);
            }
            match path.pop() {
                Some(head) if visit(head)? => next = self.get_narrow(&head.children[1]),
                _ => return Ok(()),
            }
        }
        Err(damaged(self.segment))
    }

    /// A text is its first block in the high half of a word, and its length in the low half.
    fn text(&self, field: &Word64, if_dropped: Option<&str>) -> Result<Option<Vec<u8>>> {
        let word = self.get(field);
        let (mut next, length) = ((word >> 32) as u32, word as u32 as usize);
        if length == 0 && next != u32::MAX {
            return Ok(if_dropped.filter(|_| next != 0).map(Vec::from));
        }
        let mut bytes = self.check((length <= self.segment.length()).then(Vec::new))?;
        while bytes.len() < length {
            let (link, content) = self.block(next)?.split_at(size_of::<Word32>());
            copy_out(&content[..content.len().min(length - bytes.len())], &mut bytes);
            next = self.check(cast::<_, Word32>(link))?.load(Relaxed);
        }
        Ok(Some(bytes))
    }

    fn job(&self, head: &OldHead, state: JobState) -> Result<OldJob> {
        let [value, message, error, rest_of_id] = &head.texts;
        let mut id = load_bytes(&head.id, self.get_narrow(&head.id_length) as usize);
        id.extend(self.text(rest_of_id, None)?.unwrap_or_default());
        let (keep, dropped) = (self.get(&head.keep), Some(DROPPED_REMARK));
        Ok(OldJob {
            id: self.check(JobId::new(&id).ok())?,
            state,
            time: Moment(self.get(&head.time)),
            attempts: self.get_narrow(&head.attempts),
            max_attempts: Some(self.get_narrow(&head.max_attempts)).filter(|&most| most != 0),
            losses: self.get_narrow(&head.losses),
            keep: (keep != u64::MAX).then(|| Duration::from_nanos(keep)),
            progress: f64::from_bits(self.get(&head.progress)),
            value: self.text(value, None)?,
            message: self.text(message, dropped)?,
            error: self.text(error, dropped)?,
            delivery: (state == JobState::Running).then(|| OldDelivery {
                worker: self.get_narrow(&head.worker),
                is_given_up: self.get(&head.token) & GIVEN_UP != 0,
                ready_at: Moment(self.get(&head.ready_at)),
            }),
        })
    }
}
