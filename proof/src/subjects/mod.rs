//! The primitives under test.

pub mod holds;

use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use fastrand::Rng;
use rsipc_core::Result;
use rsipc_core::backend::Backend;

use crate::history::{Reply, Turn};

/// A value of this type is one process's objects. It opens them at their first use, so that
/// setting up is part of an operation.
pub trait Subject: 'static {
    const NAME: &str;
    type Op: Clone + Debug + Send + Sync;
    type State: Clone + Default + Eq + Hash;

    fn new(backend: Rc<dyn Backend>) -> Self;

    fn perform(&mut self, op: &Self::Op) -> Result<Reply>;

    /// The model: each reply that the call may get in this state, with the state that follows.
    fn outcomes(
        state: &Self::State,
        turn: &Turn<Self::Op>,
        part: usize,
    ) -> Vec<(Reply, Self::State)>;

    fn after_death(state: &Self::State, _process: usize) -> Self::State {
        state.clone()
    }

    /// Parts, such as keys, are independent and checked one by one. None means all.
    fn parts(_op: &Self::Op) -> Vec<usize> {
        Vec::new()
    }

    fn scenarios() -> Vec<Scenario<Self::Op>>;

    fn random_op(chance: &mut Rng) -> Self::Op;

    /// What a survivor does once the others have finished or died, to see what they left.
    fn review() -> Vec<Self::Op>;

    /// What a newcomer does once all others are dead, to see that nothing is stuck or has leaked.
    fn audit() -> Vec<Self::Op>;

    /// A panic is a reply too.
    fn reply_to(&mut self, op: &Self::Op) -> Reply {
        catch_unwind(AssertUnwindSafe(|| self.perform(op).unwrap_or_else(Reply::from)))
            .unwrap_or_else(|_| Reply::Fault("a panic".to_owned()))
    }
}

/// Who does what around the process that is stopped at every step.
pub struct Scenario<Op> {
    pub name: String,
    /// By the survivor.
    pub before: Vec<Op>,
    /// By a process that is killed or stopped at each of its own stores before the victim starts.
    pub rival: Vec<Op>,
    pub victim: Vec<Op>,
    /// By the survivor while the victim is stopped. Each of these is tried.
    pub meanwhile: Vec<Vec<Op>>,
}

impl<Op: Clone> Scenario<Op> {
    pub fn new(name: &str, victim: &[Op]) -> Self {
        let (name, victim) = (name.to_owned(), victim.to_vec());
        Self { name, before: Vec::new(), rival: Vec::new(), victim, meanwhile: Vec::new() }
    }

    pub fn before(self, ops: &[Op]) -> Self {
        Self { before: ops.to_vec(), ..self }
    }

    pub fn rival(self, ops: &[Op]) -> Self {
        Self { rival: ops.to_vec(), ..self }
    }

    pub fn meanwhile(mut self, ops: &[Op]) -> Self {
        self.meanwhile.push(ops.to_vec());
        self
    }
}
