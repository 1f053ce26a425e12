//! One atomic integer.

use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use rsipc_core::Result;
use rsipc_core::atomic::Atomic;
use rsipc_core::backend::Backend;
use rsipc_core::name::Name;

use super::{Scenario, Subject};
use crate::history::{Reply, Turn};

/// Not 0, which memory that nobody has set up also holds.
const INITIAL: i64 = 7;
const WAIT: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Get,
    Add(i64),
    Exchange(i64),
    CompareAndSet(i64, i64),
    Wait(i64),
    Destroy,
}

pub struct Counter {
    backend: Rc<Backend>,
    atomic: Option<Atomic>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// `None` until the integer is known to exist.
    value: Option<i64>,
}

impl Subject for Counter {
    const NAME: &str = "atomic";
    type Op = Op;
    type State = State;

    fn new(backend: Rc<Backend>) -> Self {
        Self { backend, atomic: None }
    }

    fn perform(&mut self, op: &Op) -> Result<Reply> {
        let atomic = match &mut self.atomic {
            Some(atomic) => atomic,
            none => none.insert(self.backend.atomic(Name::new(b"it")?, INITIAL)?),
        };
        Ok(match *op {
            Op::Get => Reply::Number(atomic.get()?),
            Op::Add(amount) => Reply::Number(atomic.add(amount)?),
            Op::Exchange(value) => Reply::Number(atomic.exchange(value)?),
            Op::CompareAndSet(old, new) => Reply::Flag(atomic.compare_and_set(old, new)?),
            Op::Wait(current) => Reply::Flag(atomic.wait(current, Some(WAIT))?),
            Op::Destroy => atomic.destroy().map(|()| Reply::Done)?,
        })
    }

    fn outcomes(state: &State, turn: &Turn<Op>) -> Vec<(Reply, State)> {
        let value = state.value.unwrap_or(INITIAL);
        let (reply, next) = match *turn.op {
            Op::Get => (Reply::Number(value), Some(value)),
            Op::Add(amount) => (Reply::Number(value + amount), Some(value + amount)),
            Op::Exchange(new) => (Reply::Number(value), Some(new)),
            Op::CompareAndSet(old, new) if old == value => (Reply::Flag(true), Some(new)),
            Op::CompareAndSet(..) => (Reply::Flag(false), Some(value)),
            Op::Wait(current) => (Reply::Flag(value != current), Some(value)),
            Op::Destroy => (Reply::Done, None),
        };
        let mut outcomes = vec![(reply, State { value: next })];
        // Only creating and destroying can be held up by a stopped process.
        let needs_the_folder = state.value.is_none()
            || *turn.op == Op::Destroy
            || turn.overlaps(|it| *it == Op::Destroy);
        outcomes.extend(
            (needs_the_folder && !turn.is_alone()).then(|| (Reply::Timeout, state.clone())),
        );
        outcomes
    }

    fn scenarios() -> Vec<Scenario<Op>> {
        use Op::*;
        vec![
            Scenario::new("first use", &[Add(1), CompareAndSet(8, 20), Exchange(3)])
                .meanwhile(&[Add(10), Get])
                .meanwhile(&[Destroy, Get]),
            Scenario::new("waiting", &[Add(1), Wait(8)])
                .before(&[Get])
                .rival(&[Wait(7)])
                .meanwhile(&[Wait(7), Add(1), Add(-1)]),
            Scenario::new("destroying", &[Destroy, Add(1)])
                .before(&[Add(5)])
                .rival(&[Destroy])
                .meanwhile(&[Add(2), Get]),
            Scenario::new("after a reboot", &[Add(1)])
                .before_reboot(&[Add(100)])
                .meanwhile(&[Add(2)]),
        ]
    }

    fn random_op(chance: &mut Rng) -> Op {
        match chance.u8(..8) {
            0 => Op::Wait(chance.i64(6..9)),
            1 => Op::Destroy,
            _ => Self::errand(chance)[0],
        }
    }

    fn errand(chance: &mut Rng) -> Vec<Op> {
        vec![match chance.u8(..6) {
            0 => Op::Get,
            1 => Op::Exchange(chance.i64(6..9)),
            2 => Op::CompareAndSet(chance.i64(6..12), chance.i64(6..9)),
            _ => Op::Add(chance.i64(1..3)),
        }]
    }

    fn epilogue() -> Vec<Op> {
        Self::audit()
    }

    fn review() -> Vec<Op> {
        vec![Op::Get]
    }

    fn audit() -> Vec<Op> {
        vec![Op::Add(1)]
    }
}
