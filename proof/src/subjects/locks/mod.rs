//! One lock, or one semaphore.

mod model;
mod scenarios;
mod version1;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use rsipc_core::backend::Backend;
use rsipc_core::inventory::InspectQuery;
use rsipc_core::name::{Name, Owner};
use rsipc_core::sync::{LockHandle, LockKind, LockMode, LockSpec};
use rsipc_core::{ErrorKind, Result};

use self::version1::OldProcess;
use super::{Scenario, Subject};
use crate::child::PATIENCE;
use crate::history::{Call, Judgement, Reply, Turn};
use crate::namespace::LOCKS;
use crate::simulation::{self, TTL};

/// Longer than a stopped waiter keeps its turn.
const WAIT: Duration = Duration::from_millis(150);

const THE_NAME: &str = "the name";

/// Each process has one of each, all on one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Object {
    Bound,
    Second,
    /// Bound, with a ttl.
    Timed,
    /// With a ttl, and an owner that all processes know.
    Detached,
    /// Of a process that runs format version 1. Bound, with a ttl.
    Old,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Try(Object, LockMode),
    Await(Object, LockMode),
    /// Waits for as long as the holds of the dead may last, and so must succeed.
    Outwait(LockMode),
    Release(Object),
    Refresh(Object),
    /// Removes the expiry.
    Keep(Object),
    IsHeld(Object),
    IsLocked,
    Fence(Object),
    TryUpgrade(Object),
    AwaitUpgrade(Object),
    Downgrade(Object),
    Force,
    Inspect,
    /// Uses one other name, and so creates the table.
    Open,
    /// Uses so many other names, one at a time, that every idle slot is recycled.
    Churn,
    /// Holds as many other names at once as its first level has slots, and lets them go.
    FillUp,
    /// Takes this many other names, and keeps them.
    Hoard(Object, u32),
    ReleaseHoard,
    /// The old process takes a hold in its table, which must not have been migrated yet.
    OldAcquire(Object, LockMode),
    OldRelease,
    OldDeath,
    Lapse,
}

pub type Locks = LockUser<false>;
pub type Semaphores = LockUser<true>;

pub struct LockUser<const IS_SEMAPHORE: bool> {
    backend: Rc<Backend>,
    objects: HashMap<Object, Rc<LockHandle>>,
    /// Acquired and not released. Acquiring again would be a mistake of the caller's.
    taken: HashSet<Object>,
    hoard: Vec<Rc<LockHandle>>,
    folder: PathBuf,
    old: Option<OldProcess>,
}

impl<const IS_SEMAPHORE: bool> LockUser<IS_SEMAPHORE> {
    /// Semaphores have long names, so that those are checked too.
    fn spec(name: &str, object: Object) -> Result<LockSpec> {
        let detached = object == Object::Detached;
        Ok(LockSpec {
            kind: if IS_SEMAPHORE { LockKind::Semaphore } else { LockKind::Lock },
            name: Name::new(format!("{name:>0$}", if IS_SEMAPHORE { 72 } else { 0 }).as_bytes())?,
            ttl: matches!(object, Object::Timed | Object::Detached).then_some(TTL),
            detached,
            owner: Owner::new(detached.then_some(&[b'o'; Owner::MAX]))?,
        })
    }

    fn open(&self, name: &str, object: Object) -> Result<Rc<LockHandle>> {
        self.backend.lock(Self::spec(name, object)?)
    }

    fn object(&mut self, object: Object) -> Result<Rc<LockHandle>> {
        if !self.objects.contains_key(&object) {
            self.objects.insert(object, self.open(THE_NAME, object)?);
        }
        Ok(self.objects[&object].clone())
    }

    /// Gives `wasAbandoned` as 0, 1, or 2 for unknown.
    fn take(&mut self, object: Object, mode: LockMode, timeout: Duration) -> Result<Reply> {
        if self.taken.contains(&object) {
            return Ok(Reply::Skipped);
        }
        let hold = self.object(object)?;
        match hold.acquire(mode, Some(timeout)) {
            Err(error) if error.kind() == ErrorKind::Timeout => return Ok(Reply::Flag(false)),
            outcome => outcome?,
        }
        self.taken.insert(object);
        Ok(Reply::Number(hold.was_abandoned().map_or(2, i64::from)))
    }

    fn take_other(&self, number: u32) -> Result<Rc<LockHandle>> {
        let hold = self.open(&format!("other {number}"), Object::Bound)?;
        let mode = if IS_SEMAPHORE { permits(1) } else { LockMode::Shared };
        // Not `acquire`, whose limit the other users of these names may have reached.
        hold.try_acquire(mode, Some(Duration::ZERO))?;
        Ok(hold)
    }
}

pub const fn permits(count: u32) -> LockMode {
    LockMode::Permits { count, limit: 3 }
}

impl<const IS_SEMAPHORE: bool> Subject for LockUser<IS_SEMAPHORE> {
    const NAME: &str = if IS_SEMAPHORE { "semaphore" } else { "lock" };
    const DESPITE_LOSS: Option<&str> = if IS_SEMAPHORE { None } else { Some("") };
    type Op = Op;
    type State = model::State;

    fn new(backend: Rc<Backend>) -> Self {
        let (objects, taken, hoard, folder, old) = Default::default();
        Self { backend, objects, taken, hoard, folder, old }
    }

    fn in_folder(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    fn perform(&mut self, op: &Op) -> Result<Reply> {
        let done = |()| Reply::Done;
        match *op {
            Op::Try(object, mode) => self.take(object, mode, Duration::ZERO),
            Op::Await(object, mode) => self.take(object, mode, WAIT),
            Op::Outwait(mode) => self.take(Object::Bound, mode, PATIENCE),
            Op::Release(object) => {
                let stood = self.object(object)?.release()?;
                self.taken.remove(&object);
                Ok(Reply::Flag(stood))
            }
            Op::Refresh(object) => self.object(object)?.refresh(Some(TTL)).map(Reply::Flag),
            Op::Keep(object) => self.object(object)?.refresh(None).map(Reply::Flag),
            Op::IsHeld(object) => self.object(object)?.is_held().map(Reply::Flag),
            Op::IsLocked => self.object(Object::Bound)?.is_locked().map(Reply::Flag),
            Op::Fence(object) => match self.object(object)?.fence() {
                Err(error) if error.kind() == ErrorKind::Misuse => Ok(Reply::Lost),
                token => Ok(Reply::Number(token? as i64)),
            },
            Op::TryUpgrade(it) => self.object(it)?.upgrade(Some(Duration::ZERO)).map(Reply::Flag),
            Op::AwaitUpgrade(object) => self.object(object)?.upgrade(Some(WAIT)).map(Reply::Flag),
            Op::Downgrade(object) => self.object(object)?.downgrade().map(done),
            Op::Force => self.object(Object::Bound)?.force_release().map(Reply::Flag),
            Op::Inspect => self.backend.inspect(&InspectQuery::default()).map(|_| Reply::Done),
            Op::Open => self.take_other(0).map(|_| Reply::Done),
            Op::Churn => (0..LOCKS * 6).try_for_each(|it| self.take_other(it).map(drop)).map(done),
            Op::FillUp => {
                let others: Result<Vec<_>> = (0..LOCKS).map(|it| self.take_other(it)).collect();
                others.map(|_| Reply::Done)
            }
            Op::Hoard(object, count) => {
                for _ in 0..count {
                    let hold = self.open(&format!("hoarded {}", self.hoard.len()), object)?;
                    let mode = if IS_SEMAPHORE { permits(1) } else { LockMode::Exclusive };
                    hold.try_acquire(mode, Some(Duration::ZERO))?;
                    self.hoard.push(hold);
                }
                Ok(Reply::Done)
            }
            Op::ReleaseHoard => {
                self.hoard.drain(..).try_for_each(|it| it.release().map(drop)).map(done)
            }
            Op::OldAcquire(object, mode) => {
                let old = self.old.get_or_insert_with(|| OldProcess::start(&self.folder));
                old.acquire(&Self::spec(THE_NAME, object)?, mode);
                Ok(Reply::Done)
            }
            Op::OldRelease => {
                self.old.iter().for_each(OldProcess::release_bound_holds);
                Ok(Reply::Done)
            }
            Op::OldDeath => {
                self.old.iter().for_each(OldProcess::die);
                Ok(Reply::Done)
            }
            Op::Lapse => {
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
        if IS_SEMAPHORE { scenarios::of_semaphores() } else { scenarios::of_locks() }
    }

    fn random_op(chance: &mut Rng) -> Op {
        use Object::*;
        let object = [Bound, Bound, Second, Timed, Timed, Detached][chance.usize(..6)];
        let mode = match IS_SEMAPHORE {
            true => permits(chance.u32(1..=3)),
            false => LockMode::of_lock(chance.u8(..3) > 0),
        };
        match chance.u8(..if IS_SEMAPHORE { 15 } else { 21 }) {
            0..4 => Op::Try(object, mode),
            4..6 => Op::Await(object, mode),
            6..9 => Op::Release(object),
            9 => Op::Refresh(object),
            10 => Op::Keep(object),
            11 => Op::IsHeld(object),
            12 => [Op::IsLocked, Op::Inspect][chance.usize(..2)],
            13 => Op::Churn,
            14 => Op::Lapse,
            15 | 16 => Op::Fence(object),
            17 => Op::TryUpgrade(object),
            18 => Op::AwaitUpgrade(object),
            19 => Op::Downgrade(object),
            _ => Op::Force,
        }
    }

    fn errand(chance: &mut Rng) -> Vec<Op> {
        use Object::Bound;
        let (mode, work) = match chance.u8(..4) {
            _ if IS_SEMAPHORE => (permits(chance.u32(1..=3)), vec![]),
            0 => (LockMode::Shared, vec![]),
            1 => (LockMode::Shared, vec![Op::TryUpgrade(Bound), Op::Downgrade(Bound)]),
            _ => (LockMode::Exclusive, vec![Op::Fence(Bound)]),
        };
        let take = if chance.bool() { Op::Try(Bound, mode) } else { Op::Await(Bound, mode) };
        [vec![take], work, vec![Op::IsHeld(Bound), Op::Release(Bound)]].concat()
    }

    fn is_all_or_nothing(op: &Op) -> bool {
        !matches!(op, Op::Await(..) | Op::TryUpgrade(_))
    }

    fn epilogue() -> Vec<Op> {
        match IS_SEMAPHORE {
            true => vec![Op::Outwait(permits(3))],
            false => vec![Op::Outwait(LockMode::Exclusive), Op::Fence(Object::Bound)],
        }
    }

    /// Tokens rise. Each errand asks for at most one.
    fn check_despite_loss(history: &[Call<Op>]) -> Judgement {
        let tokens = history.iter().filter_map(|call| match (&call.op, &call.reply) {
            (Some(Op::Fence(_)), Reply::Number(token)) => Some((*token, call)),
            _ => None,
        });
        let mut tokens = Vec::from_iter(tokens);
        tokens.sort_by_key(|(token, _)| *token);
        let is_wrong = |[lower, higher]: &&[(i64, &Call<Op>); 2]| {
            lower.0 == higher.0 || higher.1.end < lower.1.start
        };
        let wrong = tokens.array_windows().find(is_wrong);
        wrong.map_or(Ok(()), |pair| Err(format!("These tokens do not rise: {pair:#?}")))
    }

    fn review() -> Vec<Op> {
        use Object::*;
        let least = if IS_SEMAPHORE { permits(1) } else { LockMode::Shared };
        let mut ops = [Bound, Second, Timed, Detached].map(Op::IsHeld).to_vec();
        ops.extend([Op::Release(Second), Op::Try(Second, least), Op::Release(Second)]);
        ops.extend([Op::Release(Bound), Op::Release(Timed), Op::IsLocked, Op::OldRelease]);
        ops
    }

    fn audit() -> Vec<Op> {
        let all = if IS_SEMAPHORE { permits(3) } else { LockMode::Exclusive };
        let mut ops = vec![Op::Release(Object::Detached); 3];
        ops.push(Op::Try(Object::Bound, all));
        ops.extend((!IS_SEMAPHORE).then_some(Op::Fence(Object::Bound)));
        ops.extend([Op::Release(Object::Bound), Op::FillUp]);
        ops
    }
}
