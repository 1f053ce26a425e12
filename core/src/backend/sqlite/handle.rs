//! One queue object's way into its database: following forks and replacements, and retrying.
//!
//! Writers take the control's latch before SQLite's write lock. That is only for speed, because SQLite's
//! waiters poll.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::Disk;
use super::failure::{Failure, Outcome};
use super::home::OpenQueue;
use super::transaction::Transaction;
use crate::backend::queue_control::Wait;
use crate::queue::QueueSpec;
use crate::{ErrorKind, Result};

/// How often a queue's workers are tested when that is not left to a caller who must know.
pub const WORKER_CHECK_INTERVAL: Duration = Duration::from_millis(10);
/// Up to this many running jobs, testing them costs little beside a write.
const FEW_WORKERS: i64 = 8;
/// How long a reader waits to catch up behind a stopped writer, before it reads what there is.
const READER_WAIT: Duration = Duration::from_secs(1);

/// What a write needs.
#[derive(Clone, Copy)]
pub struct Write {
    pub creates: bool,
    /// It is on the disk when the call returns.
    pub is_durable: bool,
    /// On a full disk it is refused, and does not use the reserve.
    pub is_optional: bool,
    pub checks_workers: Check,
    /// Jobs that are no longer kept are all removed first, if the queue uses more than this.
    pub purges_above: i64,
    pub wait: Wait,
    pub longest_wait: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Never,
    /// Unless there are many, jobs are ready, and it was done a moment ago.
    IfCheap,
    Always,
}

impl Write {
    pub const PLAIN: Self = Self {
        creates: false,
        is_durable: false,
        is_optional: false,
        checks_workers: Check::Always,
        purges_above: i64::MAX,
        wait: Wait::Interruptibly,
        longest_wait: Duration::MAX,
    };
    pub const DURABLE: Self = Self { is_durable: true, ..Self::PLAIN };
}

enum Attempt<T> {
    Done {
        outcome: T,
        has_pages_to_return: bool,
    },
    /// A step of catching up was committed.
    Behind,
    Replaced,
}

pub struct DiskQueue {
    pub disk: Rc<Disk>,
    pub spec: QueueSpec,
    open: RefCell<Option<Rc<OpenQueue>>>,
}

impl DiskQueue {
    pub fn new(disk: Rc<Disk>, spec: QueueSpec) -> Self {
        Self { disk, spec, open: RefCell::default() }
    }

    /// Not a borrow, since a signal handler may use this object during a wait.
    pub fn current(&self, creates: bool) -> Result<Option<Rc<OpenQueue>>> {
        let open = match self.open.take().filter(|open| open.control.is_current()) {
            None => self.disk.open(&self.spec.name, creates)?,
            open => open,
        };
        self.open.replace(open.clone());
        Ok(open)
    }

    /// As the last call left it.
    pub fn if_open(&self) -> Option<Rc<OpenQueue>> {
        self.open.borrow().clone()
    }

    fn discard(&self, open: &Rc<OpenQueue>) {
        open.discard();
        self.open.take();
    }

    /// Runs `step` in a transaction that has caught up. `None` when there is no such queue.
    pub fn write<T>(
        &self,
        mut write: Write,
        step: impl Fn(&mut Transaction) -> Outcome<T>,
    ) -> Result<Option<T>> {
        let mut times_full = 0;
        while let Some(open) = self.current(write.creates)? {
            let mut attempt = None;
            let timeout = self.disk.timeout.min(write.longest_wait);
            open.control.with_latch(write.wait, timeout, &mut || {
                let room = make_room(&open, write, times_full);
                attempt = Some(room.and_then(|()| transact(&open, write, &step)));
            })?;
            match attempt {
                None | Some(Ok(Attempt::Behind)) => {}
                Some(Ok(Attempt::Replaced)) => self.discard(&open),
                Some(Ok(Attempt::Done { outcome, has_pages_to_return })) => {
                    if write.is_durable && self.disk.syncs {
                        sync(&open)?;
                    }
                    if has_pages_to_return {
                        return_pages(&open);
                    }
                    return Ok(Some(outcome));
                }
                Some(Err(Failure::DiskFull)) if times_full < 2 => {
                    times_full += 1;
                    write.purges_above = 0;
                }
                Some(Err(Failure::DiskFull)) if !write.is_optional => {
                    return Err(Failure::DiskFull.about(open.database.path()).transient());
                }
                Some(Err(failure)) => return Err(failure.about(open.database.path())),
            }
        }
        Ok(None)
    }

    /// Runs `look` on a snapshot, and takes no lock unless the queue must catch up.
    pub fn read<T>(&self, look: impl Fn(&Transaction) -> Outcome<T>) -> Result<Option<T>> {
        self.read_after(Write::PLAIN, look)
    }

    pub fn read_after<T>(
        &self,
        upkeep: Write,
        look: impl Fn(&Transaction) -> Outcome<T>,
    ) -> Result<Option<T>> {
        let seen = self.snapshot(|it| match it.is_behind(true)? || it.has_expired_jobs() {
            true => Ok(None),
            false => look(it).map(Some),
        })?;
        if !matches!(seen, Some(None)) {
            return Ok(seen.flatten());
        }
        match self.write(Write { longest_wait: READER_WAIT, ..upkeep }, |_| Ok(())) {
            Err(error) if !matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Full) => {
                Err(error)
            }
            _ => self.snapshot(look),
        }
    }

    pub fn snapshot<T>(&self, look: impl Fn(&Transaction) -> Outcome<T>) -> Result<Option<T>> {
        while let Some(open) = self.current(false)? {
            let database = &open.database;
            match Transaction::begin_read(database)
                .and_then(|it| it.map(|it| look(&it)).transpose())
            {
                Ok(Some(seen)) => return Ok(Some(seen)),
                Err(failure) if database.is_in_place() => {
                    return Err(failure.about(database.path()));
                }
                _ => self.discard(&open),
            }
        }
        Ok(None)
    }
}

fn transact<T>(
    open: &OpenQueue,
    write: Write,
    step: &impl Fn(&mut Transaction) -> Outcome<T>,
) -> Outcome<Attempt<T>> {
    let is_first = !open.database.has_written.replace(true);
    if is_first {
        open.database.checkpoint_if_due();
    }
    let Some(mut transaction) = Transaction::begin_write(&open.database)? else {
        return Ok(Attempt::Replaced);
    };
    if is_first {
        open.database.files.remove_leftovers();
    }
    let used = transaction.queue.used;
    let checks_workers = match write.checks_workers {
        Check::IfCheap if transaction.queue.running > FEW_WORKERS => {
            !transaction.has_job_to_take() || open.control.claim_turn(WORKER_CHECK_INTERVAL)
        }
        check => check != Check::Never,
    };
    let is_up_to_date = transaction.catch_up(checks_workers)?
        && !(transaction.has_expired_jobs() && transaction.queue.used > write.purges_above);
    if is_up_to_date && write.is_optional {
        transaction.restore_reserve()?;
    }
    let outcome = is_up_to_date.then(|| step(&mut transaction)).transpose()?;
    let has_pages_to_return = transaction.queue.used < used && transaction.has_pages_to_return()?;
    transaction.commit()?;
    open.control.notify(transaction.events);
    open.database.bound_log(transaction.queue.pages);
    Ok(outcome.map_or(Attempt::Behind, |outcome| Attempt::Done { outcome, has_pages_to_return }))
}

/// After the disk was found full: first starts the log again, and then frees the reserve.
fn make_room(open: &OpenQueue, write: Write, times_full: u32) -> Outcome<()> {
    if times_full == 0 {
        return Ok(());
    }
    open.database.checkpoint()?;
    if times_full > 1
        && !write.is_optional
        && let Some(mut transaction) = Transaction::begin_write(&open.database)?
    {
        transaction.release_reserve()?;
        transaction.commit()?;
    }
    Ok(())
}

fn sync(open: &OpenQueue) -> Result<()> {
    open.control.share_sync(&|| {
        // Others may have committed to a successor of this file.
        let serves_all = open.database.is_in_place();
        open.database.sync().map(|()| serves_all)
    })
}

/// In steps, between which others may write. What is left undone, the next write does.
fn return_pages(open: &OpenQueue) {
    let step = || -> Outcome<bool> {
        let Some(mut transaction) = Transaction::begin_write(&open.database)? else {
            return Ok(false);
        };
        let pages = transaction.queue.pages;
        transaction.return_pages()?;
        transaction.commit()?;
        let has_more = transaction.queue.pages < pages && transaction.has_pages_to_return()?;
        if !has_more {
            open.database.shrink_to(transaction.queue.pages);
        }
        Ok(has_more)
    };
    let mut goes_on = true;
    while std::mem::take(&mut goes_on) {
        let _ = open.control.with_latch(Wait::Quietly, WORKER_CHECK_INTERVAL, &mut || {
            // On a full disk, the log must start again first.
            let again = |_| open.database.checkpoint().and_then(|_| step());
            goes_on = step().or_else(again).unwrap_or(false);
        });
    }
}
