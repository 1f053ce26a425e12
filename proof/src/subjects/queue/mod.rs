//! One queue. Each process works on one job at a time.

mod by_job;
mod file;
mod job;
mod model;
mod scenarios;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use rsipc_core::backend::Backend;
use rsipc_core::name::Name;
use rsipc_core::queue::{
    Answer, Backoff, Group, Job, JobId, JobState, NewJob, Placement, Priority, Queue, QueueOptions,
    QueueSpec,
};
use rsipc_core::runtime::wait::Deadline;
use rsipc_core::{ErrorKind, Result};

use super::{Scenario, Subject, pattern, unless_wrong};
use crate::child::PATIENCE;
use crate::history::{Call, Judgement, Reply, Turn};
use crate::namespace;
use crate::simulation::{self, TTL};

/// Decides a job's payload and result too. Only jobs up to [`LARGE`] are kept once done.
pub type Id = u32;

/// Takes a third of the queue.
pub const LARGE: Id = 6;

const SIZE: usize = 64 << 10;
/// Too little for a payload that is nearly as long, but more than a new file's length.
const SIZE_TO_GROW: usize = 5 << 20;
/// Is kept once done, until a lapse.
const BRIEF: Id = LARGE + 2;
const MAX_ATTEMPTS: u32 = 3;
const WAIT: Duration = Duration::from_millis(30);

/// Jobs in one `PushMany`.
const BATCH: Id = 3;
/// Errands use the ids from here on, with no limit to the queue.
const FIRST_OF_ERRANDS: Id = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub priority: i8,
    pub group: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Push(Id),
    PushDelayed(Id),
    PushAs(Id, Place),
    /// This id and those that follow it.
    PushMany(Id, Place),
    Pop,
    /// With a ttl.
    PopTimed,
    Await,
    /// Also for another queue, which is empty.
    AwaitAny,
    Progress,
    Finish,
    Retry,
    Release,
    Fail,
    /// Drops the job without an answer.
    LetGo,
    Status(Id),
    Counts,
    /// Reads a whole list, in pages of one job.
    List(JobState),
    Cancel(Id),
    Pause,
    Resume,
    Requeue(Id),
    Forget(Id),
    Clear,
    Destroy,
    /// As at the end of a move.
    DestroyIfEmpty,
    /// Has the file extended, by a push that is then refused.
    Grow,
    /// Fills the queue with jobs that never fall due.
    Stuff,
    /// Finishes jobs until none is left, and tells which.
    Drain,
    /// Forgets every job, and sees that the file holds nothing of any.
    Vacate,
    Lapse,
    /// Comes first, and leaves a file of format version 1 with a job in each state.
    Inherit,
}

impl Op {
    /// The jobs that it pushes.
    fn pushes(&self) -> std::ops::Range<Id> {
        match *self {
            Self::Push(id) | Self::PushDelayed(id) | Self::PushAs(id, _) => id..id + 1,
            Self::PushMany(first, _) => first..first + BATCH,
            _ => 0..0,
        }
    }
}

pub struct Jobs {
    backend: Rc<Backend>,
    queue: Option<Rc<Queue>>,
    job: Option<Rc<Job>>,
    folder: PathBuf,
}

/// Every other one is too long for a job's block in version 1.
fn job_id(id: Id) -> Result<JobId> {
    JobId::new(format!("{id:0width$}", width = 1 + id as usize % 2 * 50).as_bytes())
}

fn id_of(job: &Job) -> Id {
    number_in(job.id())
}

fn number_in(id: &JobId) -> Id {
    String::from_utf8_lossy(id.as_bytes()).parse().unwrap_or(Id::MAX)
}

fn payload(id: Id) -> Vec<u8> {
    pattern(id, if id == LARGE { 15_000 } else { 9 + id as usize % 3 * 150 })
}

fn result(id: Id) -> Vec<u8> {
    pattern(!id, payload(id).len())
}

/// The ids, but for those of `stuff`.
fn list(queue: &Queue, state: JobState) -> Result<Reply> {
    let (mut ids, mut after, mut is_whole) = (Vec::new(), None, true);
    loop {
        let cursor: Option<Vec<u8>> = after.take();
        queue.jobs(state, cursor.as_deref(), 1, &mut |job| {
            let id = number_in(&job.id);
            if id != Id::MAX {
                is_whole &=
                    job.status.state == state && job.payload.is_none_or(|it| it == payload(id));
                ids.push(id.into());
            }
            after = Some(job.cursor);
            Ok(())
        })?;
        if after.is_none() {
            return Ok(unless_wrong(is_whole, "listed job", Reply::Numbers(ids)));
        }
    }
}

/// The state, the attempts, and 1 if there is a result.
fn status(queue: &Queue, id: Id) -> Result<Reply> {
    let Some(status) = queue.status(&job_id(id)?)? else { return Ok(Reply::Absent) };
    let is_whole = status.result.as_ref().is_none_or(|found| *found == result(id))
        && (status.state == JobState::Done || status.message.is_some() == (status.progress > 0.0));
    let numbers = [status.state as i64, status.attempts.into(), status.result.is_some().into()];
    Ok(unless_wrong(is_whole, "status", Reply::Numbers(numbers.into())))
}

fn stuff(queue: &Queue) -> Result<Reply> {
    for length in [8000, 800, 0] {
        for _ in 0..SIZE / 100 {
            match queue.push(&JobId::random(), &vec![0; length], &Placement::after(TTL * 10_000)) {
                Err(error) if error.kind() == ErrorKind::Full => break,
                outcome => drop(outcome?),
            }
        }
    }
    Ok(Reply::Done)
}

fn drain(queue: &Queue) -> Result<Reply> {
    let (mut ids, deadline) = (Vec::new(), Deadline::after(Some(PATIENCE)));
    queue.set_paused(false)?;
    loop {
        let counts = queue.counts()?;
        // More delayed jobs than any scenario pushes are those of `stuff`.
        let delayed = if counts.delayed > u64::from(LARGE) { 0 } else { counts.delayed };
        if let Some(job) = queue.pop(Some(Duration::ZERO), None)? {
            if job.payload() != payload(id_of(&job)) {
                return Ok(Reply::Fault("wrong payload".to_owned()));
            }
            job.answer(Answer::Done { result: &result(id_of(&job)) })?;
            ids.push(id_of(&job).into());
        } else if counts.ready + counts.running + delayed == 0 || deadline.has_passed() {
            ids.sort();
            return Ok(Reply::Numbers(ids));
        } else {
            simulation::sleep(WAIT);
        }
    }
}

/// A push that runs into the limit has the whole heap audited. False when it fits after all.
fn overfill(queue: &Queue, size: usize) -> Result<bool> {
    let id = JobId::random();
    match queue.push(&id, &vec![0; size - 1024], &Placement::after(TTL * 10_000)) {
        Err(error) if error.kind() == ErrorKind::Full => Ok(true),
        outcome => outcome.and_then(|_| queue.forget(&id)).map(|_| false),
    }
}

impl Jobs {
    fn open(&self, name: &[u8], size: Option<usize>) -> Result<Rc<Queue>> {
        let address = QueueSpec { name: Name::new(name)?, size: size.map(|size| size as u64) };
        let options =
            QueueOptions { address, max_attempts: None, keep: None, backoff: Default::default() };
        self.backend.queue(options).map(Rc::new)
    }

    fn queue(&mut self) -> Result<Rc<Queue>> {
        let queue = self.queue.clone().map_or_else(|| self.open(b"it", Some(SIZE)), Ok)?;
        Ok(self.queue.insert(queue).clone())
    }

    fn push(&mut self, op: &Op, delay: Duration, place: Place) -> Result<Reply> {
        let first = op.pushes().start;
        let queue = if first < FIRST_OF_ERRANDS { self.queue()? } else { self.open(b"it", None)? };
        let ids = op.pushes().map(job_id).collect::<Result<Vec<_>>>()?;
        let payloads = Vec::from_iter(op.pushes().map(payload));
        let group = place.group.map(|number| Group::new(&number.to_le_bytes())).transpose()?;
        let job = NewJob {
            id: &ids[0],
            payload: &payloads[0],
            delay,
            priority: Priority::new(place.priority.into())?,
            group: group.as_ref(),
            max_attempts: Some(MAX_ATTEMPTS),
            keep: (first > LARGE).then_some(if first == BRIEF { TTL } else { Duration::ZERO }),
            backoff: &Backoff::default(),
        };
        if ids.len() == 1 {
            return queue.raw().push(&job).map(|_| Reply::Done);
        }
        let jobs = ids.iter().zip(&payloads).map(|(id, payload)| NewJob { id, payload, ..job });
        let batch = queue.raw().clone().batch_push().expect("the back end has batches");
        batch.push_many(&Vec::from_iter(jobs)).map(|()| Reply::Done)
    }

    fn grow(&self) -> Result<Reply> {
        let is_refused = overfill(&*self.open(b"it", Some(SIZE_TO_GROW))?, SIZE_TO_GROW)?;
        Ok(unless_wrong(is_refused, "limit", Reply::Done))
    }

    fn vacate(&mut self) -> Result<Reply> {
        let queue = self.queue()?;
        for state in JobState::ALL {
            queue.jobs(state, None, usize::MAX, &mut |job| queue.forget(&job.id).map(drop))?;
        }
        let is_counted_right = queue.stats()?.used == 0;
        if namespace::data_folder_of(&self.folder).exists() {
            return Ok(unless_wrong(is_counted_right, "account of room", Reply::Done));
        }
        if !overfill(&queue, SIZE)? {
            self.grow()?;
        }
        let is_right = is_counted_right && file::is_vacant(&self.folder);
        Ok(unless_wrong(is_right, "account of room", Reply::Done))
    }

    /// The id and the attempts.
    fn pop(&mut self, op: &Op) -> Result<Reply> {
        let mut queues = vec![self.queue()?];
        if *op == Op::AwaitAny {
            queues.push(self.open(b"other", Some(SIZE))?);
        }
        let timeout = if let Op::Await | Op::AwaitAny = op { WAIT } else { Duration::ZERO };
        let queues = Vec::from_iter(queues.iter().map(Rc::as_ref));
        let popped = Queue::pop_any(&queues, Some(timeout), (*op == Op::PopTimed).then_some(TTL))?;
        let Some((_, job)) = popped else { return Ok(Reply::Absent) };
        let job = self.job.insert(job);
        let numbers = Reply::Numbers(vec![id_of(job).into(), job.attempts().into()]);
        Ok(unless_wrong(job.payload() == payload(id_of(job)), "payload", numbers))
    }

    fn answer(&mut self, op: &Op) -> Result<Reply> {
        let Some(job) = self.job.take() else { return Ok(Reply::Skipped) };
        if *op == Op::LetGo {
            return Ok(Reply::Done);
        }
        let outcome = namespace::answering(|| match op {
            Op::Progress => job.progress(0.5, Some(b"half")),
            Op::Finish => job.answer(Answer::Done { result: &result(id_of(&job)) }),
            Op::Retry => {
                job.answer(Answer::Retry { delay: Duration::ZERO, error: b"again", trace: b"" })
            }
            Op::Release => job.answer(Answer::Release { delay: Duration::ZERO }),
            _ => job.answer(Answer::Fail { reason: b"no" }),
        });
        // A worker whose progress was refused has not let go.
        self.job = (job.is_open() || *op == Op::Progress).then_some(job);
        outcome.map(|()| Reply::Done)
    }
}

impl Subject for Jobs {
    const NAME: &str = "queue";
    const DESPITE_LOSS: Option<&str> = Some("&replicas=1&timeout=0.4");
    type Op = Op;
    type State = model::State;

    fn new(backend: Rc<Backend>) -> Self {
        Self { backend, queue: None, job: None, folder: PathBuf::new() }
    }

    fn in_folder(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    fn perform(&mut self, op: &Op) -> Result<Reply> {
        use Op::*;
        match *op {
            Push(_) => self.push(op, Duration::ZERO, Place::default()),
            PushDelayed(_) => self.push(op, TTL, Place::default()),
            PushAs(_, place) | PushMany(_, place) => self.push(op, Duration::ZERO, place),
            Pop | PopTimed | Await | AwaitAny if self.job.is_some() => Ok(Reply::Skipped),
            Pop | PopTimed | Await | AwaitAny => self.pop(op),
            Progress | Finish | Retry | Release | Fail | LetGo => self.answer(op),
            Status(id) => status(&*self.queue()?, id),
            Counts => {
                let counts = self.queue()?.counts()?;
                let numbers = [counts.ready + counts.delayed, counts.running, counts.failed];
                Ok(Reply::Numbers(numbers.map(|count| count as i64).into()))
            }
            List(state) => list(&*self.queue()?, state),
            Cancel(id) => self.queue()?.cancel(&job_id(id)?).map(Reply::Flag),
            Pause | Resume => self.queue()?.set_paused(*op == Pause).map(|()| Reply::Done),
            Requeue(id) => self.queue()?.requeue(&job_id(id)?).map(Reply::Flag),
            Forget(id) => self.queue()?.forget(&job_id(id)?).map(Reply::Flag),
            Clear => self.queue()?.clear().map(|_| Reply::Done),
            Destroy => self.queue()?.destroy().map(|()| Reply::Done),
            DestroyIfEmpty => self.queue()?.raw().destroy_if_empty().map(Reply::Flag),
            Grow => self.grow(),
            Stuff => stuff(&*self.queue()?),
            Drain => drain(&*self.queue()?),
            Vacate => self.vacate(),
            Inherit => {
                file::write_version_1(&self.folder)?;
                Ok(Reply::Done)
            }
            Lapse => {
                simulation::lapse();
                Ok(Reply::Done)
            }
        }
    }

    fn outcomes(state: &Self::State, turn: &Turn<Op>) -> Vec<(Reply, Self::State)> {
        state.outcomes(turn)
    }

    fn after_death(state: &Self::State, process: usize) -> Self::State {
        state.after_death(process)
    }

    fn scenarios() -> Vec<Scenario<Op>> {
        scenarios::all()
    }

    fn random_op(chance: &mut Rng) -> Op {
        scenarios::random_op(chance)
    }

    fn errand(chance: &mut Rng) -> Vec<Op> {
        scenarios::errand(chance)
    }

    /// Allocating, filling what nobody sees yet, and relinking under the undo log.
    fn is_routine(site: &str) -> bool {
        let files = ["/storage/", "/record.rs", "/text.rs", "/workers.rs", "/treap.rs"];
        files.iter().any(|file| site.contains(file))
    }

    fn epilogue() -> Vec<Op> {
        vec![Op::Drain, Op::Counts]
    }

    fn split(history: &[Call<Op>]) -> Vec<Vec<Call<Op>>> {
        by_job::split(history)
    }

    fn check_despite_loss(history: &[Call<Op>]) -> Judgement {
        by_job::check_deliveries(history)
    }

    fn review() -> Vec<Op> {
        vec![Op::Counts, Op::Finish, Op::Push(5), Op::Pop, Op::Finish]
    }

    fn audit() -> Vec<Op> {
        let mut ops = vec![Op::Lapse, Op::Drain];
        ops.extend((0..=LARGE).map(Op::Status).chain([Op::Vacate]));
        ops
    }
}
