//! What processes asked and were told, and whether some order of it fits the model: Wing and Gong's
//! search for a linearization, with Lowe's cache of the configurations that were tried.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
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

impl<Op> Call<Op> {
    pub fn is_bounded(&self) -> bool {
        self.end != u64::MAX
    }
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

/// Calls that follow each other, and so can be placed only in their order.
type Lane<'a, Op> = Vec<&'a Call<Op>>;

/// The error shows the history, and the call that no order gets past.
pub fn check<S: Subject>(history: &[Call<S::Op>]) -> Judgement {
    let mut calls: Vec<_> = history.iter().filter(|call| call.reply != Reply::Skipped).collect();
    calls.sort_by_key(|call| call.start);
    let mut lanes = BTreeMap::<_, Lane<_>>::new();
    for (index, &call) in calls.iter().enumerate() {
        let own_lane = (!call.is_bounded()).then_some(index);
        lanes.entry((own_lane, call.process)).or_default().push(call);
    }
    let stuck = search::<S>(&Vec::from_iter(lanes.into_values()));
    stuck.map_or(Ok(()), |stuck| Err(describe(&calls, stuck)))
}

fn turn_of<'a, Op>(call: &'a Call<Op>, lanes: &[Lane<'a, Op>]) -> Option<Turn<'a, Op>> {
    let others = lanes.iter().filter(|lane| lane[0].process != call.process).flat_map(|lane| {
        let later = &lane[lane.partition_point(|other| other.end < call.start)..];
        later.iter().take_while(|other| other.start <= call.end)
    });
    let beside = others.filter_map(|other| Some((other.process, other.op.as_ref()?))).collect();
    let Call { process, reply, was_paused, .. } = call;
    Some(Turn { process: *process, op: call.op.as_ref()?, reply, was_paused: *was_paused, beside })
}

/// `None` when there is an order. Otherwise the furthest call that every order failed to place.
fn search<'a, S: Subject>(lanes: &[Lane<'a, S::Op>]) -> Option<&'a Call<S::Op>> {
    let turns_of = |lane: &Lane<'a, _>| Vec::from_iter(lane.iter().map(|it| turn_of(it, lanes)));
    let turns = Vec::from_iter(lanes.iter().map(turns_of));
    let mut pending = vec![(vec![0; lanes.len()], S::State::default())];
    let (mut tried, mut furthest) = (HashSet::new(), None::<&Call<_>>);
    while let Some((placed, state)) = pending.pop() {
        let heads =
            (0..lanes.len()).filter_map(|lane| Some((lane, *lanes[lane].get(placed[lane])?)));
        let mut heads = Vec::from_iter(heads);
        // What ends first is tried first, and is last here.
        heads.sort_by_key(|(_, call)| Reverse(call.end));
        let (_, due) = *heads.last().filter(|(_, call)| call.is_bounded())?;
        furthest = furthest.filter(|call| call.end > due.end).or(Some(due));

        for (lane, call) in heads.into_iter().filter(|(_, call)| call.start <= due.end) {
            let states = match &turns[lane][placed[lane]] {
                Some(turn) => states_after::<S>(&state, turn),
                None => vec![S::after_death(&state, call.process)],
            };
            let mut placed = placed.clone();
            placed[lane] += 1;
            // An unbounded call that changes nothing may as well never be placed.
            let states = states.into_iter().filter(|after| call.is_bounded() || *after != state);
            let next = states.map(|state| (placed.clone(), state));
            pending.extend(next.filter(|next| tried.insert(next.clone())));
        }
    }
    furthest
}

fn states_after<S: Subject>(state: &S::State, turn: &Turn<S::Op>) -> Vec<S::State> {
    let is_unknown = *turn.reply == Reply::Unknown;
    let outcomes = S::outcomes(state, turn).into_iter();
    let fitting = outcomes.filter(|(reply, _)| is_unknown || reply == turn.reply);
    fitting.map(|(_, state)| state).chain(is_unknown.then(|| state.clone())).collect()
}

fn describe<Op: std::fmt::Debug>(calls: &[&Call<Op>], stuck: &Call<Op>) -> String {
    const CONTEXT: usize = 40;
    let stuck = calls.iter().position(|call| std::ptr::eq(*call, stuck)).unwrap_or(0);
    let mut text = "No order of these calls gets past the marked one:\n".to_owned();
    let shown = calls.iter().enumerate().skip(stuck.saturating_sub(CONTEXT)).take(CONTEXT + 10);
    for (index, Call { process, op, reply, start, end, .. }) in shown {
        let mark = if index == stuck { "=>" } else { "  " };
        let what = op.as_ref().map_or("dies".to_owned(), |op| format!("{op:?} -> {reply:?}"));
        writeln!(text, "{mark} {start:>4}..{end:<4} process {process}: {what:.300}").unwrap();
    }
    text
}
