//! Waking those who wait for a job, or for the end of one. With no listener it costs one load.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use super::arena::{Arena, Stored};
use super::journal::Word;
use super::layout::END_BELLS;
use crate::Result;
use crate::backend::shm::Shm;
use crate::backend::shm::segment::{BODY, EventCount, Format, Segment};
use crate::os::clock::Moment;
use crate::os::mapping::View;

pub const HALL_FILE: &str = "queues.hall";
pub const HALL_FORMAT: Format = Format { content: *b"hall    ", version: 1, upgrade: None };

/// What the steps under one latch have to tell. If their writer dies first, sleepers find out late.
#[derive(Clone, Copy, Default)]
pub struct News {
    jobs: u32,
    /// A bit for each end bell.
    ends: u64,
}

impl News {
    pub const JOB: Self = Self { jobs: 1, ends: 0 };
    pub const EVERYTHING: Self = Self { jobs: u32::MAX, ends: u64::MAX };

    #[inline]
    pub fn end_of(job: Stored<'_>) -> Self {
        Self { jobs: 0, ends: 1 << end_bell(job.head.hash.read()) }
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { jobs: self.jobs.saturating_add(other.jobs), ends: self.ends | other.ends }
    }

    #[inline]
    pub fn spread(mut self, arena: &Arena, shm: &Shm) {
        let root = &*arena.root;
        if self.jobs > 0 {
            match root.job_bell.has_waiters() {
                true if self.jobs == 1 => root.job_bell.notify_one(),
                true => _ = root.job_bell.notify_all(),
                false => {}
            }
            if root.is_heard_in_hall.load(SeqCst) != 0 && root.is_heard_in_hall.swap(0) != 0 {
                // The job is in the queue, so this must not fail. Sleepers wake soon anyway.
                let _ = Hall::of(shm).map(|hall| hall.bell.notify_all());
            }
        }
        while self.ends != 0 {
            let bell = &root.end_bells[self.ends.trailing_zeros() as usize];
            if bell.has_waiters() {
                bell.notify_all();
            }
            self.ends &= self.ends - 1;
        }
    }
}

#[inline]
pub fn end_bell(hash: u32) -> usize {
    hash as usize % END_BELLS
}

/// The namespace's own bell, for those who wait for several queues: a sleeper has only one futex.
pub struct Hall {
    pub bell: View<EventCount>,
    segment: Segment,
}

pub type OpenHall = RefCell<Option<Rc<Hall>>>;

impl Hall {
    #[cold]
    pub fn of(shm: &Shm) -> Result<Rc<Self>> {
        let open = shm.hall.borrow().clone();
        if let Some(hall) = open.filter(|hall| hall.segment.is_current(Moment::roughly())) {
            return Ok(hall);
        }
        let length = BODY + size_of::<EventCount>();
        let segment = Segment::open(&shm.dir, HALL_FILE.as_ref(), &HALL_FORMAT, length, |_| {})?;
        let hall = Rc::new(Self { bell: segment.view(BODY)?, segment: segment.without_liveness() });
        shm.hall.replace(Some(hall.clone()));
        Ok(hall)
    }
}
