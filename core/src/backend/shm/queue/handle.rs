//! One queue object's way into its segment: following growth, destruction and forks, and retrying.

use std::cell::RefCell;
use std::rc::Rc;

use super::arena::Arena;
use super::journal::{Reader, Writer};
use super::report::Sighting;
use crate::Result;
use crate::backend::shm::Shm;
use crate::backend::shm::segment::latch;
use crate::os::clock::Moment;
use crate::queue::QueueSpec;

/// How to wait behind a writer that is stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Interruptibly,
    /// Runs none of the user's code, as a [`crate::queue::JobLease`] must not.
    Quietly,
}

pub struct ShmQueue {
    arena: RefCell<Rc<Arena>>,
    pub address: QueueSpec,
    pub shm: Rc<Shm>,
}

fn length_for(spec: &QueueSpec) -> usize {
    spec.size.unwrap_or(8 << 20) as usize
}

impl ShmQueue {
    pub fn open(shm: Rc<Shm>, address: QueueSpec) -> Result<Self> {
        let (name, size) = (&address.name, &length_for(&address));
        let arena = shm.queues.at_least(name, *size, None, || Arena::open(&shm, name, *size))?;
        Ok(Self { arena: RefCell::new(arena), address, shm })
    }

    pub fn current(&self) -> Result<Rc<Arena>> {
        self.current_at(Moment::roughly())
    }

    /// Not a borrow, since a signal handler may use this object during a wait.
    #[inline(always)]
    fn current_at(&self, now: Moment) -> Result<Rc<Arena>> {
        let arena = self.arena.borrow().clone();
        let is_usable = arena.segment.is_current(now) && arena.segment.is_unchanged();
        if is_usable { Ok(arena) } else { self.reopen(&arena) }
    }

    #[cold]
    fn reopen(&self, stale: &Rc<Arena>) -> Result<Rc<Arena>> {
        let (name, size) = (&self.address.name, &length_for(&self.address));
        let open = || Arena::open(&self.shm, name, *size);
        self.arena.replace(self.shm.queues.at_least(name, *size, Some(stale), open)?);
        self.current()
    }

    /// Runs `write` under the latch, and commits. After an error the next writer undoes its last step.
    #[inline]
    pub fn write<T>(
        &self,
        wait: Wait,
        write: impl FnOnce(&Writer<'_>, &Rc<Arena>) -> Result<T>,
    ) -> Result<T> {
        loop {
            let mut now = Moment::now();
            let arena = self.current_at(now)?;
            let mut guard = arena.root.latch.try_lock(&arena.segment);
            if guard.is_none() {
                guard = self.wait_for_latch(&arena, wait)?;
                now = Moment::now();
            }
            let Some(guard) = guard.filter(|_| arena.segment.is_unchanged()) else {
                arena.segment.confirm()?;
                continue;
            };
            let written = Writer::begin(&arena, now)
                .and_then(|writer| Ok((write(&writer, &arena)?, writer.finish())));
            drop(guard);
            arena.segment.confirm()?;
            let (outcome, news) = written?;
            news.spread(&arena, &self.shm);
            return Ok(outcome);
        }
    }

    #[cold]
    fn wait_for_latch<'a>(
        &self,
        arena: &'a Arena,
        wait: Wait,
    ) -> Result<Option<latch::LatchGuard<'a>>> {
        let (latch, segment) = (&arena.root.latch, &arena.segment);
        match wait {
            Wait::Interruptibly => latch.lock(segment, self.shm.dir.timeout),
            Wait::Quietly => match latch.lock_quietly(segment, self.shm.dir.timeout)? {
                None => Err(latch::timed_out(segment)),
                guard => Ok(guard),
            },
        }
    }

    pub fn read<T>(&self, look: impl Fn(&Reader<'_>) -> Result<Sighting<T>>) -> Result<T> {
        let mut faults = 0;
        loop {
            let arena = self.current()?;
            let seen = arena.read(&self.shm, &look);
            if !arena.segment.must_read_again(&mut faults)?
                && let Some(seen) = seen?
            {
                return Ok(seen);
            }
        }
    }
}
