//! What a queue may answer.

use rsipc_core::queue::JobState as Shown;

use super::job::{Job, Stage};
use super::{BRIEF, Id, LARGE, MAX_ATTEMPTS, Op, Place};
use crate::history::{Reply, Turn};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    jobs: Vec<Job>,
    exists: bool,
    is_stuffed: bool,
    is_paused: bool,
    /// A bit for each low id whose job `Forget` has removed.
    forgotten: u8,
    /// Whether a job was taken and not shown, which only its removal can explain.
    owes_a_removal: bool,
}

type Outcomes = Vec<(Reply, State)>;

impl State {
    pub fn outcomes(&self, turn: &Turn<Op>) -> Outcomes {
        let meets = |wanted| *turn.op == wanted || turn.overlaps(|op| *op == wanted);
        let mut state = self.clone();
        state.is_stuffed |= meets(Op::Stuff);

        let mut outcomes = Vec::new();
        // Readers go on behind a stopped writer, unless it is making or removing the file.
        let is_read = matches!(turn.op, Op::Status(_) | Op::Counts);
        let meets_removal = meets(Op::Destroy) || meets(Op::DestroyIfEmpty);
        if !turn.is_alone() && (!is_read || !self.exists || meets_removal) {
            outcomes.push((Reply::Timeout, state.clone()));
        }
        // A push has its room while it is under way, and this one takes all there is.
        let is_crowded = state.is_stuffed || turn.overlaps(|op| *op == Op::Grow);
        if is_crowded && !turn.op.pushes().is_empty() {
            outcomes.push((Reply::Full, state.clone()));
        }
        state.exists |=
            !turn.op.pushes().is_empty() || matches!(turn.op, Op::Pause | Op::Stuff | Op::Grow);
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

    /// Any call may notice an ended delivery.
    fn after_chores(self) -> Vec<Self> {
        let mut states = vec![self.clone()];
        for job in self.jobs.iter().filter(|job| matches!(job.stage, Stage::Orphaned { .. })) {
            let changed = states.iter().map(|state| state.with_job(job.id, Job::take_back));
            states.extend(changed.collect::<Vec<_>>());
        }
        states
    }

    fn answers(&self, turn: &Turn<Op>) -> Outcomes {
        let done = |next| vec![(Reply::Done, next)];
        let last = if turn.was_interrupted() { Stage::Ready } else { Stage::InLine(usize::MAX) };
        let push = |place, stage| self.push(turn, place, stage);
        match *turn.op {
            Op::Push(_) => push(Place::default(), last),
            Op::PushAs(_, place) | Op::PushMany(_, place) => push(place, last),
            Op::PushDelayed(_) if spans_a_lapse(turn) => push(Place::default(), Stage::BackingOff),
            Op::PushDelayed(_) => push(Place::default(), Stage::Delayed),
            Op::Pop | Op::PopTimed | Op::Await | Op::AwaitAny => self.pop(turn),
            Op::Progress | Op::Finish | Op::Retry | Op::Release | Op::Fail => {
                self.answer(turn, last)
            }
            Op::LetGo => done(self.after_death(turn.process)),
            Op::Status(id) => {
                self.status(turn, id).into_iter().map(|reply| (reply, self.clone())).collect()
            }
            Op::Counts => vec![(self.counts(turn), self.clone())],
            Op::List(state) => self.list(turn, state),
            Op::Requeue(id) if self.job(id).is_some_and(|job| job.stage == Stage::Failed) => {
                let next = self.with_job(id, |job| *job = Job::new(id, job.place, last));
                vec![(Reply::Flag(true), next)]
            }
            Op::Forget(id) if self.job(id).is_some_and(|job| !job.is_delivered()) => {
                let forgotten = self.forgotten | bit_of(id);
                vec![(Reply::Flag(true), Self { forgotten, ..self.without(id) })]
            }
            Op::Cancel(id) if self.job(id).is_some_and(|it| it.is_waiting() || it.is_running()) => {
                vec![(Reply::Flag(true), self.with_job(id, Job::cancel))]
            }
            Op::Requeue(_) | Op::Forget(_) | Op::Cancel(_) => {
                vec![(Reply::Flag(false), self.clone())]
            }
            Op::Pause | Op::Resume => {
                done(Self { is_paused: *turn.op == Op::Pause, ..self.clone() })
            }
            Op::Clear | Op::Vacate => done(self.cleared()),
            Op::Destroy => done(self.destroyed()),
            Op::DestroyIfEmpty => self.destroy_if_empty(turn),
            Op::Grow | Op::Stuff => done(self.clone()),
            Op::Inherit => done(self.with(|jobs| {
                let orphaned = Stage::Orphaned { process: usize::MAX };
                let stages =
                    [Stage::InLine(0), Stage::Delayed, orphaned, Stage::Failed, Stage::Done];
                for (id, stage) in (0..).zip(stages) {
                    jobs.push(Job {
                        attempts: (id > 1).into(),
                        ..Job::new(id, Place::default(), stage)
                    });
                }
            })),
            Op::Drain if self.owes_a_removal => Vec::new(),
            Op::Drain => self.drain(),
            Op::Lapse => done(self.without_expired().with_each(|job| match job.stage {
                Stage::Delayed => job.stage = Stage::Ready,
                Stage::Running { expires: true, process } => {
                    job.stage = Stage::Orphaned { process }
                }
                _ => {}
            })),
        }
    }

    /// One step for a whole batch: all or none. But its ids are looked up before that step, so one
    /// that is forgotten meanwhile may still count as known.
    fn push(&self, turn: &Turn<Op>, place: Place, stage: Stage) -> Outcomes {
        let unknown = || turn.op.pushes().filter(|&id| self.job(id).is_none());
        let was_known = |id: &Id| {
            matches!(turn.op, Op::PushMany(..))
                && turn.was_paused
                && self.forgotten & bit_of(*id) != 0
                && turn.overlaps(|op| *op == Op::Forget(*id))
        };
        let without = |skipped: Option<Id>| {
            let new = unknown().filter(|&id| Some(id) != skipped);
            (Reply::Done, self.with(|jobs| jobs.extend(new.map(|id| Job::new(id, place, stage)))))
        };
        [None].into_iter().chain(unknown().filter(was_known).map(Some)).map(without).collect()
    }

    /// It may give up behind another writer, but never takes a job with it.
    fn destroy_if_empty(&self, turn: &Turn<Op>) -> Outcomes {
        let is_empty = self.jobs.iter().all(|job| job.stage == Stage::Done);
        let removed = is_empty.then(|| (Reply::Flag(true), self.destroyed()));
        let kept = (!is_empty || !turn.is_alone()).then(|| (Reply::Flag(false), self.clone()));
        removed.into_iter().chain(kept).collect()
    }

    fn destroyed(&self) -> Self {
        Self { exists: false, is_paused: false, ..self.cleared() }
    }

    fn cleared(&self) -> Self {
        Self { owes_a_removal: false, ..self.with(Vec::clear) }
    }

    fn pop(&self, turn: &Turn<Op>) -> Outcomes {
        if self.is_paused {
            return vec![(Reply::Absent, self.clone())];
        }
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
        let goes_before = |one: &Job, other: &Job| match (one.stage, other.stage) {
            _ if one.place.priority != other.place.priority => {
                one.place.priority > other.place.priority && is_certain(one)
            }
            (Stage::InLine(one), Stage::InLine(other)) => one < other,
            _ => false,
        };
        for job in &self.jobs {
            let may_be_ready =
                matches!(job.stage, Stage::InLine(_) | Stage::Ready | Stage::BackingOff);
            if may_be_ready && !self.jobs.iter().any(|other| goes_before(other, job)) {
                let attempts = job.attempts + 1;
                outcomes.extend(stages.iter().map(|&stage| {
                    let next =
                        self.with_job(job.id, |it| (it.stage, it.attempts) = (stage, attempts));
                    (Reply::Numbers(vec![job.id.into(), attempts.into()]), next)
                }));
            }
        }
        // A job that is removed before its payload has been copied was taken, but is never shown.
        if turn.was_paused && turn.overlaps(|op| matches!(op, Op::Clear | Op::Destroy)) {
            let owing = |next: &Self| Self { owes_a_removal: true, ..next.clone() };
            let unseen = outcomes.iter().map(|(_, next)| (Reply::Absent, owing(next)));
            outcomes.extend(Vec::from_iter(unseen));
        }
        outcomes
    }

    fn answer(&self, turn: &Turn<Op>, last: Stage) -> Outcomes {
        let is_mine = |job: &&Job| matches!(job.stage, Stage::Running { process, .. } if process == turn.process);
        if let Some(job) = self.jobs.iter().find(is_mine) {
            let (reply, next) = self.answered(job, turn.op, last);
            // An answer goes by the time at which it began, so the job may be past its `keep`.
            let expired = spans_a_lapse(turn).then(|| (reply.clone(), next.without_expired()));
            return expired.into_iter().chain([(reply, next)]).collect();
        }
        // An answer that began within the ttl counts, unless the job is taken back first.
        let overdue = Stage::Orphaned { process: turn.process };
        let late = self.jobs.iter().filter(|job| job.stage == overdue && spans_a_lapse(turn));
        let late = late.map(|job| self.answered(job, turn.op, last));
        late.chain([(Reply::Lost, self.clone())]).collect()
    }

    fn answered(&self, job: &Job, op: &Op, last: Stage) -> (Reply, Self) {
        let (stage, attempts) = match op {
            Op::Progress if job.is_cancelled => return (Reply::Lost, self.clone()),
            _ if job.is_cancelled => return (Reply::Lost, self.with_job(job.id, Job::take_back)),
            Op::Finish if job.id > LARGE && job.id != BRIEF => {
                return (Reply::Done, self.without(job.id));
            }
            Op::Finish => (Stage::Done, job.attempts),
            Op::Retry if job.attempts < MAX_ATTEMPTS => (last, job.attempts),
            Op::Retry | Op::Fail => (Stage::Failed, job.attempts),
            Op::Release => (last, job.attempts - 1),
            _ => (job.stage, job.attempts),
        };
        (Reply::Done, self.with_job(job.id, |it| (it.stage, it.attempts) = (stage, attempts)))
    }

    fn status(&self, turn: &Turn<Op>, id: Id) -> Vec<Reply> {
        let Some(job) = self.job(id) else { return vec![Reply::Absent] };
        let has_result = job.stage == Stage::Done;
        let reply = |&state: &Shown| {
            Reply::Numbers(vec![state as i64, job.attempts.into(), has_result.into()])
        };
        job.shown(spans_a_lapse(turn)).iter().map(reply).collect()
    }

    /// The pages are many steps. The model takes the last: each job that is in the state by then comes
    /// once, unless another call may have put it there meanwhile. Any other came from such a call.
    fn list(&self, turn: &Turn<Op>, state: Shown) -> Outcomes {
        let Reply::Numbers(ids) = turn.reply else { return Vec::new() };
        let may_have_come = |job: &Job| {
            turn.overlaps(|op| match *op {
                Op::Push(_) | Op::PushDelayed(_) | Op::PushAs(..) | Op::PushMany(..) => {
                    op.pushes().contains(&job.id)
                }
                Op::Requeue(id) | Op::Cancel(id) | Op::Forget(id) => {
                    id == job.id || job.place.group.is_some()
                }
                Op::Pop | Op::PopTimed | Op::Await | Op::AwaitAny => state == Shown::Running,
                Op::Progress
                | Op::Status(_)
                | Op::Counts
                | Op::List(_)
                | Op::Pause
                | Op::Resume => false,
                _ => true,
            }) || turn.was_paused && job.attempts > 0 && state != Shown::Running
        };
        let shown = |job: &Job| job.shown(spans_a_lapse(turn));
        let times = |job: &Job| ids.iter().filter(|&&id| id == i64::from(job.id)).count();
        let mut unchanged =
            self.jobs.iter().filter(|job| shown(job) == [state] && !may_have_come(job));
        let is_there =
            |&id: &i64| self.job(id as Id).is_some_and(|job| shown(job).contains(&state));
        let is_right = unchanged.all(|job| times(job) == 1)
            && (turn.was_paused || !turn.is_alone() || ids.iter().all(is_there));
        Vec::from_iter(is_right.then(|| (turn.reply.clone(), self.clone())))
    }

    fn counts(&self, turn: &Turn<Op>) -> Reply {
        let count =
            |is_it: fn(&Job) -> bool| self.jobs.iter().filter(|job| is_it(job)).count() as i64;
        let waiting = match turn.reply {
            Reply::Numbers(seen) if self.is_stuffed => seen[0].max(count(Job::is_waiting)),
            _ => count(Job::is_waiting),
        };
        Reply::Numbers(vec![waiting, count(Job::is_running), count(Job::has_failed)])
    }

    /// Nobody else is alive, so every job that is neither done nor failed must come, once.
    fn drain(&self) -> Outcomes {
        if self.jobs.iter().any(Job::is_delivered) {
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
        vec![(Reply::Numbers(ids), Self { is_paused: false, ..next })]
    }

    fn job(&self, id: Id) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }

    fn without(&self, id: Id) -> Self {
        self.with(|jobs| jobs.retain(|job| job.id != id))
    }

    fn without_expired(&self) -> Self {
        self.with(|jobs| jobs.retain(|job| (job.id, job.stage) != (BRIEF, Stage::Done)))
    }

    fn with_job(&self, id: Id, change: impl Fn(&mut Job)) -> Self {
        self.with(|jobs| jobs.iter_mut().filter(|job| job.id == id).for_each(change))
    }

    fn with_each(&self, change: impl Fn(&mut Job)) -> Self {
        self.with(|jobs| jobs.iter_mut().for_each(change))
    }

    /// Gives each group a head, and numbers the places from 0 again so that equal states compare equal.
    fn with(&self, change: impl FnOnce(&mut Vec<Job>)) -> Self {
        let mut jobs = self.jobs.clone();
        change(&mut jobs);
        jobs.sort();
        for index in 0..jobs.len() {
            let group = jobs[index].place.group;
            if jobs[index].is_held() && !jobs.iter().any(|job| job.is_head_of(group)) {
                jobs[index].stage = Stage::Ready;
            }
        }
        jobs.sort();
        for (place, job) in jobs.iter_mut().enumerate() {
            if let Stage::InLine(number) | Stage::Held(number) = &mut job.stage {
                *number = place;
            }
        }
        Self { jobs, ..*self }
    }
}

fn bit_of(id: Id) -> u8 {
    1u8.checked_shl(id).unwrap_or(0)
}

fn spans_a_lapse(turn: &Turn<Op>) -> bool {
    turn.was_paused && turn.overlaps(|op| *op == Op::Lapse)
}
