//! A rate limiter with two keys. It refills so slowly that only [`Op::Lapse`] gives anything back.

use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use rsipc_core::Result;
use rsipc_core::backend::Backend;
use rsipc_core::limiter::{Limiter, Rate};
use rsipc_core::name::Name;

use super::{Scenario, Subject};
use crate::history::{Reply, Turn};
use crate::simulation::{self, TTL};

const BURST: i64 = 4;
const KEYS: [&[u8]; 2] = [b"", b"other"];

/// The numbers are a key and a cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Attempt(usize, i64),
    Acquire(usize, i64),
    Reset(usize),
    Lapse,
    Destroy,
}

pub struct Limits {
    backend: Rc<Backend>,
    limiter: Option<Limiter>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    used: [i64; 2],
    exists: bool,
}

impl Subject for Limits {
    const NAME: &str = "limiter";
    type Op = Op;
    type State = State;

    fn new(backend: Rc<Backend>) -> Self {
        Self { backend, limiter: None }
    }

    fn perform(&mut self, op: &Op) -> Result<Reply> {
        let limiter = match &mut self.limiter {
            Some(limiter) => limiter,
            none => {
                let rate = Rate::new(BURST, TTL.as_secs_f64(), None)?;
                none.insert(self.backend.limiter(Name::new(b"it")?, rate)?)
            }
        };
        match *op {
            Op::Attempt(key, cost) => {
                let decision = limiter.attempt(KEYS[key], cost)?;
                let numbers = vec![decision.is_allowed.into(), decision.remaining as i64];
                return Ok(Reply::Numbers(numbers));
            }
            Op::Acquire(key, cost) => limiter.acquire(KEYS[key], cost, Some(Duration::ZERO))?,
            Op::Reset(key) => limiter.reset(KEYS[key])?,
            Op::Lapse => simulation::lapse(),
            Op::Destroy => limiter.destroy()?,
        }
        Ok(Reply::Done)
    }

    fn outcomes(state: &State, turn: &Turn<Op>) -> Vec<(Reply, State)> {
        let mut next = state.clone();
        let mut take = |key: usize, cost: i64| {
            let is_allowed = next.used[key] + cost.max(1) <= BURST;
            next.used[key] += if is_allowed { cost } else { 0 };
            next.exists |= cost > 0;
            (is_allowed, BURST - next.used[key])
        };
        let reply = match *turn.op {
            Op::Attempt(key, cost) => {
                let (is_allowed, remaining) = take(key, cost);
                Reply::Numbers(vec![is_allowed.into(), remaining])
            }
            Op::Acquire(key, cost) if !take(key, cost).0 => Reply::Timeout,
            _ => Reply::Done,
        };
        match *turn.op {
            Op::Reset(key) => next.used[key] = 0,
            Op::Lapse => next.used = [0; 2],
            Op::Destroy => next = State::default(),
            Op::Attempt(..) | Op::Acquire(..) => {}
        }
        // Only creating and destroying can be held up by a stopped process.
        let needs_the_folder =
            !state.exists || *turn.op == Op::Destroy || turn.overlaps(|it| *it == Op::Destroy);
        let held_up =
            (needs_the_folder && !turn.is_alone()).then(|| (Reply::Timeout, state.clone()));
        [(reply, next)].into_iter().chain(held_up).collect()
    }

    fn scenarios() -> Vec<Scenario<Op>> {
        use Op::*;
        vec![
            Scenario::new("first use", &[Attempt(0, 3), Acquire(1, 1)])
                .meanwhile(&[Attempt(0, 2), Attempt(1, 0)])
                .meanwhile(&[Destroy, Attempt(0, 4)]),
            Scenario::new("the last unit", &[Attempt(0, 1), Attempt(0, 1)])
                .before(&[Attempt(0, 3)])
                .meanwhile(&[Attempt(0, 1), Attempt(1, 4)])
                .meanwhile(&[Reset(0), Attempt(0, 3)]),
            Scenario::new("refilling", &[Attempt(0, 2), Attempt(1, 2)])
                .before(&[Attempt(0, 2)])
                .meanwhile(&[Lapse, Attempt(0, 3)])
                .meanwhile(&[Attempt(1, 4), Lapse, Reset(1)]),
            Scenario::new("resetting", &[Reset(0), Destroy, Attempt(1, 1)])
                .before(&[Attempt(0, 4), Attempt(1, 4)])
                .rival(&[Attempt(0, 1)])
                .meanwhile(&[Attempt(0, 1), Attempt(1, 1)]),
            Scenario::new("after a reboot", &[Attempt(0, 1)])
                .before_reboot(&[Attempt(0, 4)])
                .meanwhile(&[Attempt(0, 2)]),
        ]
    }

    fn random_op(chance: &mut Rng) -> Op {
        match chance.u8(..10) {
            0 => Op::Lapse,
            1 => Op::Destroy,
            _ => Self::errand(chance)[0],
        }
    }

    fn errand(chance: &mut Rng) -> Vec<Op> {
        let key = chance.usize(..KEYS.len());
        vec![match chance.u8(..6) {
            0 => Op::Reset(key),
            1 => Op::Acquire(key, 1),
            _ => Op::Attempt(key, chance.i64(0..3)),
        }]
    }

    fn epilogue() -> Vec<Op> {
        Self::audit()
    }

    fn review() -> Vec<Op> {
        vec![Op::Attempt(0, 0), Op::Attempt(1, 0)]
    }

    fn audit() -> Vec<Op> {
        vec![Op::Attempt(0, 1), Op::Reset(1), Op::Attempt(1, BURST)]
    }
}
