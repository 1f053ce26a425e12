//! What can be read of a queue, either in a snapshot or under the latch.

use std::time::Duration;

use super::layout::{LEVELS, QueueRoot, Stage, StateWord, TreapName};
use super::record::JobRef;
use super::text::TextRef;
use super::treap::{SortBy, Treap};
use super::undo_log::{AnyWord, WordSource};
use crate::backend::shm::storage::{Checked, Corrupt, Heap, Index, IndexLookup, NEVER};
use crate::os::clock::Moment;
use crate::os::shared::Word32;
use crate::queue::JobId;

/// Whether a record in the index is a job. The index changes outside the latch, so it is linked
/// before the step that makes it one, and unlinked after the step that ends that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existence {
    /// Its pusher may still be at work, if it has the lock of the record's chunk.
    Unborn,
    /// It may be done and no longer kept.
    Live(Stage),
    /// Anyone may unlink and free it.
    Gone,
}

#[derive(Clone, Copy)]
pub struct QueueState<'a, S> {
    pub words: S,
    pub heap: &'a Heap,
    pub root: &'a QueueRoot,
    pub now: Moment,
}

impl<'a, S: WordSource> QueueState<'a, S> {
    #[inline]
    pub fn get<W: AnyWord>(&self, word: &W) -> W::Value {
        self.words.get(word)
    }

    #[inline]
    pub fn stage(&self, job: JobRef<'_>) -> Checked<Stage> {
        StateWord(self.get(&job.record.state)).stage().ok_or(Corrupt)
    }

    #[inline]
    pub fn time(&self, job: JobRef<'_>) -> u64 {
        self.get(&job.record.time)
    }

    #[inline]
    pub fn is_due(&self, job: JobRef<'_>) -> bool {
        self.time(job) <= self.now.0
    }

    #[inline]
    pub fn text(&self, field: &Word32) -> Checked<TextRef<'a>> {
        TextRef::at(self.heap, self.get(field))
    }

    #[inline]
    pub fn treap(&self, name: TreapName) -> Treap<'a, S> {
        let order = match name {
            TreapName::Groups => SortBy::Group,
            TreapName::Deliveries => SortBy::Worker,
            _ => SortBy::Time,
        };
        Treap::new(self.words, self.heap, &self.root.treaps[name as usize], order)
    }

    /// Only for a level that is in use.
    #[inline]
    pub fn ready(&self, level: usize) -> Treap<'a, S> {
        Treap::new(self.words, self.heap, &self.root.levels[level][0], SortBy::Time)
    }

    /// Only for a level that is in use. A job stays here when it falls due.
    #[inline]
    pub fn delayed(&self, level: usize) -> Treap<'a, S> {
        Treap::new(self.words, self.heap, &self.root.levels[level][1], SortBy::TimeWithSizes)
    }

    #[inline]
    pub fn is_in_use(&self, level: usize) -> bool {
        self.get(&self.root.levels_in_use[level / 64]) >> (level % 64) & 1 != 0
    }

    /// The levels that are in use, from the highest priority down.
    #[inline]
    pub fn levels(&self) -> impl Iterator<Item = usize> + use<S> {
        let mut bits = self.root.levels_in_use.each_ref().map(|word| self.get(word));
        std::iter::from_fn(move || {
            let place = bits.iter().position(|word| *word != 0)?;
            let level = place * 64 + bits[place].trailing_zeros() as usize;
            bits[place] &= bits[place] - 1;
            (level < LEVELS).then_some(level)
        })
    }

    /// `None` for a record that is not a job's. The caller confirms the record's extent afterwards.
    pub fn existence(&self, job: JobRef<'a>) -> Checked<Option<Existence>> {
        let state = StateWord(self.get(&job.record.state));
        if state == StateWord::WORKER {
            return Ok(None);
        }
        let stage = state.stage().ok_or(Corrupt)?;
        let is_cleared = self.get(&job.record.sequence) < self.get(&self.root.first_sequence);
        Ok(Some(match stage {
            Stage::Unborn => Existence::Unborn,
            _ if state.is_staged() && (is_cleared || !self.has_spliced(job, stage)) => {
                Existence::Unborn
            }
            _ if stage == Stage::Gone || is_cleared => Existence::Gone,
            _ => Existence::Live(stage),
        }))
    }

    #[cold]
    fn has_spliced(&self, job: JobRef<'a>, stage: Stage) -> bool {
        match stage {
            Stage::Held => self.treap(TreapName::Held).contains(job),
            _ if !self.is_in_use(job.level()) => false,
            Stage::Ready => self.ready(job.level()).contains(job),
            _ => self.delayed(job.level()).contains(job),
        }
    }

    /// The record with that id, in whatever state.
    pub fn look_up(&self, id: &JobId) -> Checked<IndexLookup<'a, (JobRef<'a>, Existence)>> {
        Index(self.heap).find(self.heap.hash(id.as_bytes()), |blob| {
            let job = JobRef::at(self.heap, blob.address)?;
            let existence = match self.existence(job)? {
                Some(existence) if job.has_id(self.heap, id)? => Some((job, existence)),
                _ => None,
            };
            blob.confirm().map(|()| existence)
        })
    }

    /// The job that users know by that id.
    pub fn find(&self, id: &JobId) -> Checked<Option<(JobRef<'a>, Stage)>> {
        Ok(match self.look_up(id)? {
            IndexLookup::Found(_, (job, Existence::Live(stage)))
                if !self.has_expired(job, stage) =>
            {
                Some((job, stage))
            }
            _ => None,
        })
    }

    pub fn has_expired(&self, job: JobRef<'_>, stage: Stage) -> bool {
        stage == Stage::Done && self.is_due(job)
    }

    #[inline]
    pub fn first_due(&self, treap: Treap<'a, S>) -> Checked<Option<JobRef<'a>>> {
        Ok(treap.first()?.filter(|job| self.is_due(*job)))
    }

    /// The job of that level that has been ready for longest.
    #[inline]
    pub fn first_ready(&self, level: usize) -> Checked<Option<JobRef<'a>>> {
        let ready = self.ready(level);
        Ok(match (ready.first()?, self.first_due(self.delayed(level))?) {
            (Some(first), Some(due)) if ready.key(first) < ready.key(due) => Some(first),
            (first, due) => due.or(first),
        })
    }

    #[inline]
    pub fn next_to_run(&self) -> Checked<Option<JobRef<'a>>> {
        if self.get(&self.root.is_paused) != 0 {
            return Ok(None);
        }
        self.levels().find_map(|level| self.first_ready(level).transpose()).transpose()
    }

    /// Until a delayed job falls due or a ttl passes.
    pub fn next_event(&self) -> Checked<Option<Duration>> {
        let is_paused = self.get(&self.root.is_paused) != 0;
        let delayed = self.levels().filter(|_| !is_paused).map(|level| self.delayed(level));
        let mut soonest = NEVER;
        for treap in delayed.chain([self.treap(TreapName::Deadlines)]) {
            soonest = soonest.min(treap.first()?.map_or(NEVER, |job| self.time(job)));
        }
        Ok((soonest != NEVER).then(|| Moment(soonest).since(self.now)))
    }

    /// The jobs that are ready, delayed or held back.
    pub fn waiting(&self) -> u64 {
        let of_levels = self.levels().flat_map(|level| [self.ready(level), self.delayed(level)]);
        of_levels.chain([self.treap(TreapName::Held)]).map(|treap| u64::from(treap.count())).sum()
    }

    pub fn running(&self) -> u64 {
        let deliveries = self.treap(TreapName::Deliveries).count();
        deliveries.saturating_sub(self.get(&self.root.cancelled)).into()
    }
}
