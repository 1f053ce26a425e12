//! One queue object's way into its file: creating it on the first push, following growth, destruction
//! and forks, and trying again.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::file::{QueueFile, ROOTS};
use super::upgrade;
use super::wake::{NamespaceEvent, Wakeups};
use super::writer::{LatchWait, QueueWriter};
use crate::backend::file_name;
use crate::backend::shm::Shm;
use crate::backend::shm::segment::{Format, Priority, Segment, Upgrade, latch};
use crate::backend::shm::storage::{Ceiling, FIRST_LENGTH, Limit, WriteError, WriteResult};
use crate::os::clock::{self, Moment};
use crate::os::random;
use crate::queue::QueueSpec;
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

pub const SUFFIX: &str = ".queue";
pub const FORMAT: Format =
    Format { content: *b"queue   ", version: 2, upgrade: Some(Upgrade::by(upgrade::copy)) };

/// At the limit, this many steps forget expired jobs before a push is tried again.
const STEPS_FOR_ROOM: u32 = 256;
const FIRST_PAUSE: Duration = Duration::from_micros(20);
const MOST_DOUBLINGS: u32 = 11;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfAbsent {
    Create,
    Skip,
}

/// What one call carries from a try to the next.
struct Tries {
    start: Moment,
    wait: LatchWait,
    /// Of the payloads that it adds.
    bytes: usize,
    stalls: u32,
    /// Whether all jobs are forgotten whose `keep` had passed at the start.
    has_made_room: bool,
}

impl Tries {
    #[inline(always)]
    fn begin(wait: LatchWait, bytes: usize) -> Self {
        Self { start: Moment::now(), wait, bytes, stalls: 0, has_made_room: false }
    }
}

pub struct QueueHandle {
    /// `None` while there is no such queue.
    file: RefCell<Option<Rc<QueueFile>>>,
    limit: Limit,
    pub namespace_event: NamespaceEvent,
    pub spec: QueueSpec,
    pub shm: Rc<Shm>,
}

impl QueueHandle {
    /// Creates nothing. A queue that exists is opened now, so that its errors come at once.
    pub fn open(shm: Rc<Shm>, spec: QueueSpec) -> Result<Self> {
        let limit = Limit(shm.dir.max_size()?.min(spec.size.unwrap_or(u64::MAX)));
        let (file, namespace_event) = Default::default();
        let handle = Self { file, limit, namespace_event, spec, shm };
        handle.reopen(IfAbsent::Skip)?;
        Ok(handle)
    }

    pub fn limit(&self) -> Limit {
        self.limit
    }

    /// Not a borrow, since a signal handler may use this object during a wait.
    #[inline(always)]
    pub fn current(&self, if_absent: IfAbsent, now: Moment) -> Result<Option<Rc<QueueFile>>> {
        if let Some(file) = &*self.file.borrow()
            && file.heap.segment.is_current(now)
            && file.heap.segment.is_unchanged()
        {
            return Ok(Some(file.clone()));
        }
        self.reopen(if_absent)
    }

    #[cold]
    fn reopen(&self, if_absent: IfAbsent) -> Result<Option<Rc<QueueFile>>> {
        let (cache, name) = (&self.shm.queues, &self.spec.name);
        self.file.take();
        let file = match cache.get(name).filter(|it| it.heap.segment.is_current(Moment::roughly()))
        {
            None => self
                .open_segment(if_absent)?
                .map(QueueFile::over)
                .transpose()?
                .map(|it| cache.insert(name, it)),
            cached => cached,
        };
        self.file.replace(file.clone());
        Ok(file)
    }

    fn open_segment(&self, if_absent: IfAbsent) -> Result<Option<Segment>> {
        let (dir, file) = (&self.shm.dir, file_name::encode(&self.spec.name, SUFFIX));
        if let Some(found) = Segment::open_existing(dir, &file, &FORMAT)? {
            return Ok(Some(found));
        }
        self.shm.refuse_queue_on_disk(&self.spec.name)?;
        if if_absent == IfAbsent::Skip {
            return Ok(None);
        }
        let (priority, initialise) = (Priority::NewData, QueueFile::initialise);
        let created =
            Segment::open_sparse(dir, &file, &FORMAT, FIRST_LENGTH, ROOTS, priority, initialise)?;
        created.ok_or_else(|| self.full(Ceiling::Namespace, None)).map(Some)
    }

    /// `None` when there is no such queue. `write` is run again when it has failed with nothing
    /// changed: because the file has grown or was replaced, or another process was in its way.
    #[inline(always)]
    pub fn write<T>(
        &self,
        if_absent: IfAbsent,
        wait: LatchWait,
        write: impl FnMut(&mut QueueWriter<'_>, &Rc<QueueFile>) -> WriteResult<T>,
    ) -> Result<Option<T>> {
        self.add(0, if_absent, wait, write)
    }

    /// As [`Self::write`], for a call that adds that many bytes of payloads.
    #[inline(always)]
    pub fn add<T>(
        &self,
        bytes: usize,
        if_absent: IfAbsent,
        wait: LatchWait,
        mut write: impl FnMut(&mut QueueWriter<'_>, &Rc<QueueFile>) -> WriteResult<T>,
    ) -> Result<Option<T>> {
        let mut tries = Tries::begin(wait, bytes);
        let mut now = tries.start;
        loop {
            let Some(file) = self.current(if_absent, now)? else { return Ok(None) };
            let outcome = write(&mut QueueWriter::new(&file, self.limit, now, wait), &file);
            file.heap.segment.confirm()?;
            match outcome {
                Ok(done) => return Ok(Some(done)),
                Err(error) => self.recover(error, &file, &mut tries)?,
            }
            now = Moment::now();
        }
    }

    /// As [`Self::write`], for a call that changes nothing, except by reaping.
    pub fn read<T>(
        &self,
        mut read: impl FnMut(&mut QueueWriter<'_>) -> WriteResult<T>,
    ) -> Result<Option<T>> {
        let (mut tries, mut faults) = (Tries::begin(LatchWait::Short, 0), 0);
        loop {
            let now = Moment::now();
            let Some(file) = self.current(IfAbsent::Skip, now)? else { return Ok(None) };
            let outcome = read(&mut QueueWriter::new(&file, self.limit, now, LatchWait::Short));
            match outcome {
                _ if file.heap.segment.must_read_again(&mut faults)? => {}
                Ok(seen) => return Ok(Some(seen)),
                Err(error) => self.recover(error, &file, &mut tries)?,
            }
        }
    }

    /// Between two tries: signal handlers and fibers run here, while this process holds nothing. The
    /// pause is random, so that two batches with the same ids do not meet for ever.
    #[cold]
    fn pause(&self, file: &QueueFile, tries: &mut Tries) -> Result<()> {
        let left = (tries.start + self.shm.dir.timeout).since(Moment::now());
        if tries.wait == LatchWait::UntilTimeout || left.is_zero() {
            return Err(latch::timed_out(&file.heap.segment));
        }
        tries.stalls += 1;
        let longest = FIRST_PAUSE * 2u32.pow(MOST_DOUBLINGS.min(tries.stalls));
        let pause = longest.mul_f64(random::token()[0] as f64 / u64::MAX as f64).min(left);
        let mut has_paused = false;
        let once = |_| Ok(std::mem::replace(&mut has_paused, true).then_some(()));
        let nap = |_| {
            clock::nap(pause);
            Ok(())
        };
        wait::until(Deadline::after(None), once, nap).map(drop)
    }

    /// Gives the error for the user, unless another try may succeed.
    #[cold]
    fn recover(&self, error: WriteError, file: &QueueFile, tries: &mut Tries) -> Result<()> {
        let segment = &file.heap.segment;
        match error {
            WriteError::Failed(error) => Err(error),
            WriteError::Stalled => self.pause(file, tries),
            _ if !segment.is_unchanged() || !segment.is_current(Moment::now()) => Ok(()),
            WriteError::Full(ceiling) if tries.has_made_room => {
                let is_too_large = tries.bytes as u64 > file.heap.shared_capacity(self.limit);
                Err(self.full(ceiling, is_too_large.then_some(tries.bytes)))
            }
            WriteError::Full(_) => {
                self.make_room(file, tries).or_else(|error| self.recover(error, file, tries))
            }
            WriteError::Corrupt => Err(file.damaged()),
        }
    }

    /// Another try follows even if there is nothing to forget, since another process may just have
    /// done that. Jobs that expire during the call earn none, or it might never end.
    fn make_room(&self, file: &QueueFile, tries: &mut Tries) -> WriteResult<()> {
        let mut writer = QueueWriter::new(file, self.limit, Moment::now(), LatchWait::Short);
        writer.forget_expired(STEPS_FOR_ROOM)?;
        tries.has_made_room = !writer.has_expired_by(tries.start)?;
        Ok(())
    }

    /// `too_large` has the bytes of a push that would not fit in an empty queue either.
    #[cold]
    fn full(&self, ceiling: Ceiling, too_large: Option<usize>) -> Error {
        let (name, limit) = (&self.spec.name, self.limit);
        let setting = if self.spec.size == Some(limit.0) { "$size" } else { "max_size in the DSN" };
        let otherwise = "run more workers, shorten $keep, or forget failed jobs";
        let message = match (ceiling, too_large) {
            (Ceiling::Own, Some(bytes)) => format!(
                "A push of {bytes} bytes is too large for the queue {name}, whose limit is {} bytes. \
                 Raise {setting}",
                limit.0
            ),
            (Ceiling::Own, None) => format!(
                "The queue {name} is full: its limit is {} bytes. Raise {setting}, {otherwise}",
                limit.0
            ),
            (Ceiling::Namespace, _) => {
                format!("The queue {name} is full. {}, {otherwise}", self.shm.dir.lack_of_room())
            }
        };
        Error::new(ErrorKind::Full, message)
    }

    /// Retiring the file commits: steps that have committed in it count as having come first.
    pub fn destroy(&self) -> Result<()> {
        let name = file_name::encode(&self.spec.name, SUFFIX);
        while let Some(segment) = Segment::open_as_found(&self.shm.dir, &name, &FORMAT)? {
            if !segment.retire()? {
                continue;
            }
            if segment.is_version_1() {
                return upgrade::remove_link(&segment, segment.file_ref().inode());
            }
            return discard(&QueueFile::over(segment)?);
        }
        Ok(())
    }
}

/// What is left to do once the file is retired.
pub fn discard(file: &QueueFile) -> Result<()> {
    Wakeups::EVERYONE.send(file);
    file.heap.discard();
    upgrade::forget_old_file(file)
}
