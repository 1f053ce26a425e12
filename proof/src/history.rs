//! What processes asked and were told, and whether some order of it fits the model: Wing and Gong's
//! search for a linearization, with Lowe's cache of the configurations that were tried.

use std::collections::HashSet;
use std::fmt::Write;

use nanoserde::{DeJson, SerJson};
use rsipc_core::{Error, ErrorKind};

use crate::subjects::Subject;

/// The error tells which promise was broken.
pub type Judgement = Result<(), String>;

#[derive(Clone, Debug, PartialEq, SerJson, DeJson)]
pub enum Reply {
    Done,
    Flag(bool),
    Number(i64),
    Numbers(Vec<i64>),
    Absent,
    /// The client had no use for the operation, and did not call the product.
    Skipped,
    Timeout,
    Deadlock,
    Lost,
    Full,
    /// The back end could not be reached, and says that nothing was changed.
    Unreachable(String),
    /// The process died first, or the reply was lost. It may or may not have taken effect.
    Unknown,
    /// Nothing that any model allows.
    Fault(String),
    Panic,
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Timeout => Self::Timeout,
            ErrorKind::Deadlock => Self::Deadlock,
            ErrorKind::Lost => Self::Lost,
            ErrorKind::Full => Self::Full,
            ErrorKind::Backend { may_have_run: true } => Self::Unknown,
            ErrorKind::Backend { may_have_run: false } => Self::Unreachable(error.to_string()),
            _ => Self::Fault(error.to_string()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Call<Op> {
    pub process: usize,
    /// `None` is the process's death.
    pub op: Option<Op>,
    pub reply: Reply,
    pub start: u64,
    /// `u64::MAX` for a command that may yet reach its server.
    pub end: u64,
    /// The process was stopped in the middle of it.
    pub was_paused: bool,
}

/// A call, as a model sees it.
pub struct Turn<'a, Op> {
    pub process: usize,
    pub op: &'a Op,
    pub reply: &'a Reply,
    pub was_paused: bool,
    /// What other processes had under way at some time during the call.
    pub beside: Vec<(usize, &'a Op)>,
}

impl<Op> Turn<'_, Op> {
    pub fn overlaps(&self, is_wanted: impl Fn(&Op) -> bool) -> bool {
        self.beside.iter().any(|(_, op)| is_wanted(op))
    }

    /// Whether others may have acted in the middle of it.
    pub fn was_interrupted(&self) -> bool {
        self.was_paused && !self.is_alone()
    }

    pub fn is_alone(&self) -> bool {
        self.beside.is_empty()
    }
}

/// The error shows the history, and the call that no order gets past.
pub fn check<S: Subject>(history: &[Call<S::Op>]) -> Judgement {
    let mut calls: Vec<_> = history.iter().filter(|call| call.reply != Reply::Skipped).collect();
    calls.sort_by_key(|call| call.start);
    let turns: Vec<_> = calls.iter().map(|call| turn_of(call, &calls)).collect();
    search::<S>(&calls, &turns).map_or(Ok(()), |stuck| Err(describe(&calls, stuck)))
}

fn turn_of<'a, Op>(call: &'a Call<Op>, calls: &[&'a Call<Op>]) -> Option<Turn<'a, Op>> {
    let beside = calls
        .iter()
        .filter(|other| other.process != call.process)
        .filter(|other| other.start <= call.end && call.start <= other.end)
        .filter_map(|other| Some((other.process, other.op.as_ref()?)));
    let Call { process, reply, was_paused, .. } = call;
    let (op, beside) = (call.op.as_ref()?, beside.collect());
    Some(Turn { process: *process, op, reply, was_paused: *was_paused, beside })
}

/// `None` when there is an order. Otherwise the furthest call that every order failed to place.
fn search<S: Subject>(calls: &[&Call<S::Op>], turns: &[Option<Turn<S::Op>>]) -> Option<usize> {
    let mut pending = vec![(vec![false; calls.len()], S::State::default())];
    let (mut tried, mut furthest) = (HashSet::new(), 0);
    while let Some((placed, state)) = pending.pop() {
        let left = || (0..calls.len()).filter(|&index| !placed[index]);
        let is_bounded = |&index: &usize| calls[index].end != u64::MAX;
        let first_to_end = left().filter(is_bounded).min_by_key(|&index| calls[index].end)?;
        furthest = furthest.max(first_to_end);

        let mut behind_their_own = HashSet::new();
        let mut next = Vec::new();
        for index in left().take_while(|&index| calls[index].start <= calls[first_to_end].end) {
            if is_bounded(&index) && !behind_their_own.insert(calls[index].process) {
                continue;
            }
            let states = match &turns[index] {
                Some(turn) => states_after::<S>(&state, turn),
                None => vec![S::after_death(&state, calls[index].process)],
            };
            let mut placed = placed.clone();
            placed[index] = true;
            // An unbounded call that changes nothing may as well never be placed.
            let states = states.into_iter().filter(|after| is_bounded(&index) || *after != state);
            next.extend(states.map(|state| (is_bounded(&index), (placed.clone(), state))));
        }
        next.reverse();
        next.sort_by_key(|(is_bounded, _)| *is_bounded);
        pending.extend(next.into_iter().map(|it| it.1).filter(|it| tried.insert(it.clone())));
    }
    Some(furthest)
}

fn states_after<S: Subject>(state: &S::State, turn: &Turn<S::Op>) -> Vec<S::State> {
    let is_unknown = *turn.reply == Reply::Unknown;
    let outcomes = S::outcomes(state, turn).into_iter();
    let fitting = outcomes.filter(|(reply, _)| is_unknown || reply == turn.reply);
    fitting.map(|(_, state)| state).chain(is_unknown.then(|| state.clone())).collect()
}

fn describe<Op: std::fmt::Debug>(calls: &[&Call<Op>], stuck: usize) -> String {
    const CONTEXT: usize = 40;
    let mut text = "No order of these calls gets past the marked one:\n".to_owned();
    let shown = calls.iter().enumerate().skip(stuck.saturating_sub(CONTEXT)).take(CONTEXT + 10);
    for (index, Call { process, op, reply, start, end, .. }) in shown {
        let mark = if index == stuck { "=>" } else { "  " };
        let what = op.as_ref().map_or("dies".to_owned(), |op| format!("{op:?} -> {reply:?}"));
        writeln!(text, "{mark} {start:>4}..{end:<4} process {process}: {what:.300}").unwrap();
    }
    text
}
