//! What a lock or a semaphore may answer. Each allowance for overlapping calls is listed in
//! docs/guarantees.md.

use rsipc_core::sync::LockMode;

use super::{Object, Op, version1};
use crate::history::{Reply, Turn};

const OLD_PROCESS: usize = usize::MAX;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Held {
    process: usize,
    object: Object,
    /// As [`LockMode::weight`] gives it.
    weight: u64,
    expires: bool,
    fence: Option<i64>,
}

impl Held {
    fn is_exclusive(&self) -> bool {
        self.weight == LockMode::Exclusive.weight()
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    holds: Vec<Held>,
    exists: bool,
    last_fence: i64,
    abandoned: Abandoned,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Abandoned {
    #[default]
    No,
    Yes,
    /// A process died that may have had a hold which had expired unnoticed.
    Perhaps,
}

type Outcomes = Vec<(Reply, State)>;

impl State {
    pub fn outcomes(&self, turn: &Turn<Op>) -> Outcomes {
        // Forcing ends holds one by one.
        let is_being_forced = turn.overlaps(|op| *op == Op::Force);
        let opens =
            matches!(turn.op, Op::Try(..) | Op::Await(..) | Op::Open | Op::Churn | Op::Hoard(..));
        let states = self.with(|next| next.exists |= opens).without_any_of(|_| is_being_forced);
        let mut outcomes: Outcomes = states.iter().flat_map(|state| state.answers(turn)).collect();
        // Behind a process that is stopped while it creates the segment.
        outcomes.extend((!self.exists && !turn.is_alone()).then(|| (Reply::Timeout, self.clone())));
        outcomes
    }

    pub fn after_death(&self, process: usize) -> Self {
        let ends = |hold: &Held| hold.process == process && hold.object != Object::Detached;
        self.with(|next| {
            if self.holds.iter().any(|hold| ends(hold) && hold.is_exclusive()) {
                next.abandoned = Abandoned::Yes;
            } else if next.abandoned == Abandoned::No {
                next.abandoned = Abandoned::Perhaps;
            }
            next.holds.retain(|hold| !ends(hold));
        })
    }

    fn answers(&self, turn: &Turn<Op>) -> Outcomes {
        let (yes, no) = (Reply::Flag(true), Reply::Flag(false));
        let on_hold = |object, otherwise, act: &dyn Fn(usize) -> Outcomes| {
            let mine = self.holds_of(turn.process, object);
            match mine[..] {
                [] => self.unchanged(otherwise),
                _ => mine.into_iter().flat_map(act).collect(),
            }
        };
        let change = |object, reply: Reply, otherwise, change: &dyn Fn(&mut Vec<Held>, usize)| {
            on_hold(object, otherwise, &|index| {
                vec![(reply.clone(), self.with(|next| change(&mut next.holds, index)))]
            })
        };
        match *turn.op {
            Op::Try(object, mode) | Op::Await(object, mode) => self.take(turn, object, mode),
            Op::Outwait(mode) => {
                let outcomes = self.take(turn, Object::Bound, mode).into_iter();
                outcomes.filter(|(reply, _)| *reply != no).collect()
            }
            Op::Release(it) => change(it, yes, no, &|holds, index| _ = holds.remove(index)),
            Op::Refresh(it) => change(it, yes, no, &|holds, index| holds[index].expires = true),
            Op::Keep(it) => change(it, yes, no, &|holds, index| holds[index].expires = false),
            Op::IsHeld(it) => change(it, yes, no, &|_, _| ()),
            Op::Downgrade(it) => {
                change(it, Reply::Done, Reply::Lost, &|holds, index| holds[index].weight = 1)
            }
            Op::IsLocked => self.unchanged(Reply::Flag(!self.holds.is_empty())),
            Op::Fence(it) => on_hold(it, Reply::Lost, &|index| self.fence(turn, index)),
            Op::TryUpgrade(it) | Op::AwaitUpgrade(it) => {
                on_hold(it, Reply::Lost, &|index| self.upgrade(turn, it, index))
            }
            Op::Force => self.force(turn),
            Op::Lapse => vec![(Reply::Done, self.with(|it| it.holds.retain(|it| !it.expires)))],
            Op::OldAcquire(object, mode) => vec![(Reply::Done, self.with_old_hold(object, mode))],
            Op::OldRelease => {
                vec![(Reply::Done, self.with(|it| it.holds.retain(|it| it.object != Object::Old)))]
            }
            Op::OldDeath => vec![(Reply::Done, self.after_death(OLD_PROCESS))],
            Op::Inspect | Op::Open | Op::Churn | Op::FillUp | Op::Hoard(..) | Op::ReleaseHoard => {
                self.unchanged(Reply::Done)
            }
        }
    }

    fn with_old_hold(&self, object: Object, mode: LockMode) -> Self {
        let fence =
            (object == Object::Detached && mode == LockMode::Exclusive).then_some(version1::TOKEN);
        self.with(|next| {
            next.last_fence = version1::TOKEN;
            next.holds.push(Held {
                process: OLD_PROCESS,
                object,
                weight: mode.weight(),
                expires: true,
                fence,
            });
        })
    }

    fn take(&self, turn: &Turn<Op>, object: Object, mode: LockMode) -> Outcomes {
        let fits = mode.fits_beside(self.holds.iter().map(|hold| hold.weight));
        let mut outcomes = self.deadlock(turn, object, mode);
        // A stopped waiter keeps its turn for a moment, and an upgrader for as long as it holds.
        let is_patient = matches!(turn.op, Op::Await(..)) && !turn.was_paused;
        if !fits
            || !is_patient && turn.overlaps(|op| matches!(op, Op::Await(..)))
            || !self.holds.is_empty() && turn.overlaps(is_upgrade)
        {
            outcomes.extend(self.unchanged(Reply::Flag(false)));
        }
        if !fits {
            return outcomes;
        }
        let expires = matches!(object, Object::Timed | Object::Detached);
        let hold =
            Held { process: turn.process, object, weight: mode.weight(), expires, fence: None };
        let before = if hold.is_exclusive() { self.with_new_writer(turn) } else { self.clone() };
        let mut states = vec![before.with(|next| next.holds.push(hold))];
        // A ttl counts from some moment during the call.
        states.extend((expires && turn.overlaps(|op| *op == Op::Lapse)).then_some(before));
        let answers: &[i64] = match self.abandoned {
            Abandoned::Yes => &[1, 2],
            Abandoned::No if turn.is_alone() => &[0, 2],
            _ => &[0, 1, 2],
        };
        for state in states {
            outcomes.extend(answers.iter().map(|answer| (Reply::Number(*answer), state.clone())));
        }
        outcomes
    }

    fn upgrade(&self, turn: &Turn<Op>, object: Object, index: usize) -> Outcomes {
        if self.holds[index].is_exclusive() {
            return self.unchanged(Reply::Flag(true));
        }
        let mut outcomes = self.deadlock(turn, object, LockMode::Exclusive);
        if self.holds.len() > 1 || turn.overlaps(is_upgrade) {
            outcomes.extend(self.unchanged(Reply::Flag(false)));
        }
        if self.holds.len() == 1 {
            let weight = LockMode::Exclusive.weight();
            let next = self.with_new_writer(turn).with(|next| next.holds[0].weight = weight);
            outcomes.push((Reply::Flag(true), next));
        }
        outcomes
    }

    /// A wait may be refused only if it is for this process itself, or part of a true cycle.
    fn deadlock(&self, turn: &Turn<Op>, object: Object, mode: LockMode) -> Outcomes {
        let other_holds = |process, object| {
            self.holds.iter().filter(move |hold| {
                hold.process == process && hold.object != object && hold.object != Object::Detached
            })
        };
        let holds_and_waits = |process, op: &Op| match *op {
            Op::Await(object, _) => other_holds(process, object).next().is_some(),
            _ => matches!(op, Op::AwaitUpgrade(_)),
        };
        let own = other_holds(turn.process, object).filter(|hold| !hold.expires);
        let is_possible = holds_and_waits(turn.process, turn.op)
            && (!mode.fits_beside(own.map(|hold| hold.weight))
                || turn.beside.iter().any(|(process, op)| holds_and_waits(*process, op)));
        if is_possible { self.unchanged(Reply::Deadlock) } else { Vec::new() }
    }

    fn fence(&self, turn: &Turn<Op>, index: usize) -> Outcomes {
        match (&self.holds[index], turn.reply) {
            (hold, _) if !hold.is_exclusive() => self.unchanged(Reply::Lost),
            (Held { fence: Some(token), .. }, _) => self.unchanged(Reply::Number(*token)),
            (_, &Reply::Number(token)) if token > self.last_fence => {
                let draw = |next: &mut Self| {
                    (next.last_fence, next.holds[index].fence) = (token, Some(token));
                };
                vec![(Reply::Number(token), self.with(draw))]
            }
            _ => Vec::new(),
        }
    }

    /// Holds that are granted during the call may outlast it, and any may if the caller dies.
    fn force(&self, turn: &Turn<Op>) -> Outcomes {
        if turn.is_alone() && *turn.reply != Reply::Unknown {
            return vec![(Reply::Flag(!self.holds.is_empty()), self.with(|it| it.holds.clear()))];
        }
        let may_stay = |hold: &Held| {
            let took_it = |(process, op): &(usize, &Op)| {
                *process == hold.process
                    && matches!(op, Op::Try(it, _) | Op::Await(it, _) if *it == hold.object)
            };
            *turn.reply == Reply::Unknown || turn.beside.iter().any(took_it)
        };
        let states = self.with(|next| next.holds.retain(may_stay)).without_any_of(|_| true);
        let with_reply = |state: Self| [true, false].map(|it| (Reply::Flag(it), state.clone()));
        states.into_iter().flat_map(with_reply).collect()
    }

    /// A detached object without a hold of its own acts on any of its owner's.
    fn holds_of(&self, process: usize, object: Object) -> Vec<usize> {
        let is_usable = |hold: &Held| {
            hold.object == object && (hold.process == process || object == Object::Detached)
        };
        (0..self.holds.len()).filter(|&index| is_usable(&self.holds[index])).collect()
    }

    fn with_new_writer(&self, turn: &Turn<Op>) -> Self {
        let abandoned = if turn.is_alone() { Abandoned::No } else { Abandoned::Perhaps };
        self.with(|next| next.abandoned = abandoned)
    }

    fn without_any_of(&self, may_end: impl Fn(&Held) -> bool) -> Vec<Self> {
        let mut states = vec![self.clone()];
        for hold in self.holds.iter().filter(|hold| may_end(hold)) {
            let without = |state: &Self| state.with(|next| next.holds.retain(|it| it != hold));
            states.extend(states.iter().map(without).collect::<Vec<_>>());
        }
        states
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut next = self.clone();
        change(&mut next);
        next.holds.sort();
        next
    }

    fn unchanged(&self, reply: Reply) -> Outcomes {
        vec![(reply, self.clone())]
    }
}

fn is_upgrade(op: &Op) -> bool {
    matches!(op, Op::TryUpgrade(_) | Op::AwaitUpgrade(_))
}
