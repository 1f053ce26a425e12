//! What a queue may answer.

use rsipc_core::queue::JobState as Shown;

use super::{Id, LARGE, MAX_ATTEMPTS, Op};
use crate::history::{Reply, Turn};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Stage {
    /// Ready, at this place among the jobs whose order is certain.
    InLine(usize),
    /// Ready since a moment that cannot be told from those of other jobs.
    Ready,
    Delayed,
    /// Delayed by less than a lapse, so it may be either.
    BackingOff,
    Running {
        process: usize,
        expires: bool,
    },
    /// Its delivery has ended, and nobody has noticed.
    Orphaned {
        process: usize,
    },
    Failed,
    Done,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Job {
    stage: Stage,
    id: Id,
    attempts: u32,
    losses: u32,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    jobs: Vec<Job>,
    exists: bool,
    is_stuffed: bool,
}

type Outcomes = Vec<(Reply, State)>;

impl Job {
    fn take_back(&mut self) {
        self.losses += 1;
        self.stage = match () {
            () if self.attempts >= MAX_ATTEMPTS => Stage::Failed,
            () if self.losses > 1 => Stage::BackingOff,
            () => Stage::Ready,
        };
    }

    fn is_waiting(&self) -> bool {
        self.stage <= Stage::BackingOff
    }

    fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running { .. } | Stage::Orphaned { .. })
    }
}

impl State {
    pub fn outcomes(&self, turn: &Turn<Op>) -> Outcomes {
        let meets = |wanted| *turn.op == wanted || turn.overlaps(|op| *op == wanted);
        let mut state = self.clone();
        state.is_stuffed |= meets(Op::Stuff);

        let mut outcomes = Vec::new();
        // Readers go on behind a stopped writer, unless it is making or removing the file.
        let is_read = matches!(turn.op, Op::Status(_) | Op::Counts);
        if !turn.is_alone() && (!is_read || !self.exists || meets(Op::Destroy)) {
            outcomes.push((Reply::Timeout, state.clone()));
        }
        if state.is_stuffed && matches!(turn.op, Op::Push(_) | Op::PushDelayed(_) | Op::FillUp) {
            outcomes.push((Reply::Full, state.clone()));
        }
        state.exists |= *turn.op != Op::Lapse;
        outcomes.extend(state.after_chores().iter().flat_map(|state| state.answers(turn)));
        outcomes
    }

    pub fn after_death(&self, dead: usize) -> Self {
        self.with_each(|job| {
            if matches!(job.stage, Stage::Running { process, .. } if process == dead) {
                job.stage = Stage::Orphaned { process: dead };
            }
        })
    }

    /// Any call may notice an ended delivery, and a full queue may forget what is done.
    fn after_chores(self) -> Vec<Self> {
        let mut states = vec![self.clone()];
        for job in &self.jobs {
            let changed = states.iter().filter_map(|state| match job.stage {
                Stage::Orphaned { .. } => Some(state.with_job(job.id, Job::take_back)),
                Stage::Done if self.is_stuffed => Some(state.without(job.id)),
                _ => None,
            });
            states.extend(changed.collect::<Vec<_>>());
        }
        states
    }

    fn answers(&self, turn: &Turn<Op>) -> Outcomes {
        let done = |next| vec![(Reply::Done, next)];
        let last = if turn.was_interrupted() { Stage::Ready } else { Stage::InLine(usize::MAX) };
        let added =
            |id, stage| self.with(|jobs| jobs.push(Job { stage, id, attempts: 0, losses: 0 }));
        match *turn.op {
            Op::Push(id) | Op::PushDelayed(id) if self.job(id).is_some() => done(self.clone()),
            Op::Push(id) => done(added(id, last)),
            Op::PushDelayed(id) if spans_a_lapse(turn) => done(added(id, Stage::BackingOff)),
            Op::PushDelayed(id) => done(added(id, Stage::Delayed)),
            Op::Pop | Op::PopTimed | Op::Await | Op::AwaitAny => self.pop(turn),
            Op::Progress | Op::Finish | Op::Retry | Op::Release | Op::Fail => {
                self.answer(turn, last)
            }
            Op::LetGo => done(self.after_death(turn.process)),
            Op::Status(id) => {
                self.status(turn, id).into_iter().map(|reply| (reply, self.clone())).collect()
            }
            Op::Counts => vec![(self.counts(turn), self.clone())],
            Op::Requeue(id) if self.job(id).is_some_and(|job| job.stage == Stage::Failed) => {
                let fresh = Job { stage: last, id, attempts: 0, losses: 0 };
                vec![(Reply::Flag(true), self.with_job(id, |job| *job = fresh.clone()))]
            }
            Op::Forget(id) if self.job(id).is_some_and(|job| !job.is_running()) => {
                vec![(Reply::Flag(true), self.without(id))]
            }
            Op::Requeue(_) | Op::Forget(_) => vec![(Reply::Flag(false), self.clone())],
            Op::Clear | Op::FillUp => done(self.with(Vec::clear)),
            Op::Destroy => done(Self { exists: false, ..self.with(Vec::clear) }),
            Op::Grow | Op::Stuff => done(self.clone()),
            Op::Drain => self.drain(),
            Op::Lapse => done(self.with_each(|job| match job.stage {
                Stage::Delayed => job.stage = Stage::Ready,
                Stage::Running { expires: true, process } => {
                    job.stage = Stage::Orphaned { process }
                }
                _ => {}
            })),
        }
    }

    fn pop(&self, turn: &Turn<Op>) -> Outcomes {
        let mut outcomes = Vec::new();
        // A call goes by the time at which it began, when a delayed job may not have been due.
        let is_certain = |job: &Job| match job.stage {
            Stage::Ready => !spans_a_lapse(turn),
            stage => matches!(stage, Stage::InLine(_)),
        };
        if !self.jobs.iter().any(is_certain) {
            outcomes.push((Reply::Absent, self.clone()));
        }
        let expires = *turn.op == Op::PopTimed;
        let mut stages = vec![Stage::Running { process: turn.process, expires }];
        stages.extend(
            (expires && spans_a_lapse(turn)).then_some(Stage::Orphaned { process: turn.process }),
        );
        for job in &self.jobs {
            if let Stage::InLine(0) | Stage::Ready | Stage::BackingOff = job.stage {
                let attempts = job.attempts + 1;
                outcomes.extend(stages.iter().map(|&stage| {
                    let next =
                        self.with_job(job.id, |it| (it.stage, it.attempts) = (stage, attempts));
                    (Reply::Numbers(vec![job.id.into(), attempts.into()]), next)
                }));
            }
        }
        outcomes
    }

    fn answer(&self, turn: &Turn<Op>, last: Stage) -> Outcomes {
        let is_mine = |job: &&Job| matches!(job.stage, Stage::Running { process, .. } if process == turn.process);
        if let Some(job) = self.jobs.iter().find(is_mine) {
            return vec![(Reply::Done, self.answered(job, turn.op, last))];
        }
        // An answer that began within the ttl counts, unless the job is taken back first.
        let overdue = Stage::Orphaned { process: turn.process };
        let late = self.jobs.iter().filter(|job| job.stage == overdue && spans_a_lapse(turn));
        let late = late.map(|job| (Reply::Done, self.answered(job, turn.op, last)));
        late.chain([(Reply::Lost, self.clone())]).collect()
    }

    fn answered(&self, job: &Job, op: &Op, last: Stage) -> Self {
        let (stage, attempts) = match op {
            Op::Finish if job.id > LARGE => return self.without(job.id),
            Op::Finish => (Stage::Done, job.attempts),
            Op::Retry if job.attempts < MAX_ATTEMPTS => (last, job.attempts),
            Op::Retry | Op::Fail => (Stage::Failed, job.attempts),
            Op::Release => (last, job.attempts - 1),
            _ => (job.stage, job.attempts),
        };
        self.with_job(job.id, |it| (it.stage, it.attempts) = (stage, attempts))
    }

    fn status(&self, turn: &Turn<Op>, id: Id) -> Vec<Reply> {
        let Some(job) = self.job(id) else { return vec![Reply::Absent] };
        let shown: &[(Shown, i64)] = match job.stage {
            Stage::Ready if spans_a_lapse(turn) => &[(Shown::Ready, 0), (Shown::Delayed, 0)],
            Stage::InLine(_) | Stage::Ready => &[(Shown::Ready, 0)],
            Stage::Delayed => &[(Shown::Delayed, 0)],
            Stage::BackingOff => &[(Shown::Ready, 0), (Shown::Delayed, 0)],
            Stage::Running { .. } | Stage::Orphaned { .. } => &[(Shown::Running, 0)],
            Stage::Failed => &[(Shown::Failed, 0)],
            Stage::Done if self.is_stuffed => &[(Shown::Done, 1), (Shown::Done, 0)],
            Stage::Done => &[(Shown::Done, 1)],
        };
        let reply =
            |&(state, result)| Reply::Numbers(vec![state as i64, job.attempts.into(), result]);
        shown.iter().map(reply).collect()
    }

    fn counts(&self, turn: &Turn<Op>) -> Reply {
        let count =
            |is_it: fn(&Job) -> bool| self.jobs.iter().filter(|job| is_it(job)).count() as i64;
        let waiting = match turn.reply {
            Reply::Numbers(seen) if self.is_stuffed => seen[0].max(count(Job::is_waiting)),
            _ => count(Job::is_waiting),
        };
        Reply::Numbers(vec![
            waiting,
            count(Job::is_running),
            count(|job| job.stage == Stage::Failed),
        ])
    }

    /// Nobody else is alive, so every job that is neither done nor failed must come, once.
    fn drain(&self) -> Outcomes {
        if self.jobs.iter().any(Job::is_running) {
            return Vec::new();
        }
        let waiting = self.jobs.iter().filter(|job| job.is_waiting());
        let mut ids = Vec::from_iter(waiting.map(|job| i64::from(job.id)));
        ids.sort();
        let next = self.with(|jobs| {
            jobs.retain(|job| job.id <= LARGE || !job.is_waiting());
            for job in jobs.iter_mut().filter(|job| job.is_waiting()) {
                (job.stage, job.attempts) = (Stage::Done, job.attempts + 1);
            }
        });
        vec![(Reply::Numbers(ids), next)]
    }

    fn job(&self, id: Id) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }

    fn without(&self, id: Id) -> Self {
        self.with(|jobs| jobs.retain(|job| job.id != id))
    }

    fn with_job(&self, id: Id, change: impl Fn(&mut Job)) -> Self {
        self.with(|jobs| jobs.iter_mut().filter(|job| job.id == id).for_each(change))
    }

    fn with_each(&self, change: impl Fn(&mut Job)) -> Self {
        self.with(|jobs| jobs.iter_mut().for_each(change))
    }

    /// Numbers the line from 0 again, so that equal states compare equal.
    fn with(&self, change: impl FnOnce(&mut Vec<Job>)) -> Self {
        let mut jobs = self.jobs.clone();
        change(&mut jobs);
        jobs.sort();
        for (place, job) in jobs.iter_mut().enumerate() {
            if let Stage::InLine(number) = &mut job.stage {
                *number = place;
            }
        }
        Self { jobs, ..*self }
    }
}

fn spans_a_lapse(turn: &Turn<Op>) -> bool {
    turn.was_paused && turn.overlaps(|op| *op == Op::Lapse)
}
