//! The primitives under test.

pub mod atomic;
pub mod limiter;
pub mod locks;
pub mod queue;
pub mod table;

use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::rc::Rc;

use fastrand::Rng;
use rsipc_core::backend::Backend;

use crate::history::{Call, Judgement, Reply, Turn};

/// A value of this type is one process's objects. It opens them at their first use, so that
/// setting up is part of an operation.
pub trait Subject: 'static {
    const NAME: &str;
    /// The options of a Redis DSN under which [`Self::check_despite_loss`] holds. `None` where
    /// nothing is promised.
    const DESPITE_LOSS: Option<&str> = None;
    type Op: Clone + Debug + Send + Sync;
    type State: Clone + Default + Eq + Hash;

    fn new(backend: Rc<Backend>) -> Self;

    /// For the survivor and the auditor of a scenario, which may write or read the files themselves.
    fn in_folder(self, _folder: PathBuf) -> Self
    where
        Self: Sized,
    {
        self
    }

    fn perform(&mut self, op: &Self::Op) -> rsipc_core::Result<Reply>;

    /// The model: each reply that the call may get in this state, with the state that follows.
    fn outcomes(state: &Self::State, turn: &Turn<Self::Op>) -> Vec<(Reply, Self::State)>;

    fn after_death(state: &Self::State, _process: usize) -> Self::State {
        state.clone()
    }

    fn scenarios() -> Vec<Scenario<Self::Op>>;

    fn random_op(chance: &mut Rng) -> Self::Op;

    /// A short piece of work for a client that runs in real time, on any back end.
    fn errand(chance: &mut Rng) -> Vec<Self::Op>;

    /// False where a call that fails may leave something behind, such as a place in a wait queue.
    fn is_all_or_nothing(_op: &Self::Op) -> bool {
        true
    }

    /// Stores that leave much the same behind in every scenario. The quick form stops before each of
    /// them once, and samples the rest.
    fn is_routine(_site: &str) -> bool {
        false
    }

    /// What a newcomer does once all such clients are dead.
    fn epilogue() -> Vec<Self::Op>;

    /// Parts that can be checked one by one, where a history has too many calls in doubt.
    fn split(history: &[Call<Self::Op>]) -> Vec<Vec<Call<Self::Op>>> {
        vec![history.to_vec()]
    }

    /// What must still hold when the server has lost its latest writes.
    fn check_despite_loss(_history: &[Call<Self::Op>]) -> Judgement {
        Ok(())
    }

    /// What a survivor does once the others have finished or died, to see what they left.
    fn review() -> Vec<Self::Op>;

    /// What a newcomer does once all others are dead, to see that nothing is stuck or has leaked.
    fn audit() -> Vec<Self::Op>;

    /// A panic is a reply too.
    fn reply_to(&mut self, op: &Self::Op) -> Reply {
        catch_unwind(AssertUnwindSafe(|| self.perform(op).unwrap_or_else(Reply::from)))
            .unwrap_or(Reply::Panic)
    }
}

/// Bytes that differ from place to place and from seed to seed, so that a torn copy shows.
pub fn pattern(seed: u32, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    Rng::with_seed(seed.into()).fill(&mut bytes);
    bytes
}

/// `reply`, unless what the product gave is wrong whatever happened before.
fn unless_wrong(is_right: bool, what: &str, reply: Reply) -> Reply {
    if is_right { reply } else { Reply::Fault(format!("wrong {what}")) }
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
    /// By the victim, before the rival starts.
    pub prelude: Vec<Op>,
    /// By a process that died before all else. The model is not told.
    pub legacy: Vec<Op>,
    /// Whether the namespace is on a disk, and the legacy from an earlier boot.
    pub reboots: bool,
    /// Whether it runs on `local://`, and not on `shm://`.
    pub is_local: bool,
}

impl<Op: Clone> Scenario<Op> {
    pub fn new(name: &str, victim: &[Op]) -> Self {
        let (name, victim) = (name.to_owned(), victim.to_vec());
        let (before, rival, meanwhile, prelude, legacy, reboots, is_local) = Default::default();
        Self { name, before, rival, victim, meanwhile, prelude, legacy, reboots, is_local }
    }

    pub fn on_local(self) -> Self {
        Self { is_local: true, ..self }
    }

    pub fn before_reboot(self, ops: &[Op]) -> Self {
        Self { reboots: true, ..self.legacy(ops) }
    }

    pub fn legacy(self, ops: &[Op]) -> Self {
        Self { legacy: ops.to_vec(), ..self }
    }

    pub fn prelude(self, ops: &[Op]) -> Self {
        Self { prelude: ops.to_vec(), ..self }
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
