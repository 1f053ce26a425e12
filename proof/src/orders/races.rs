//! What the two threads do. Each race is small, since the runs multiply with every access.

use rsipc_core::sync::LockMode::{Exclusive, Shared};

use crate::history::Reply;
use crate::namespace::LOCKS;
use crate::subjects::Subject;
use crate::subjects::locks::{self, Locks, Object::*, Semaphores, permits};
use crate::subjects::queue::{self, Jobs};
use crate::subjects::table::{self, Keys};

/// Of the data that a lock guards.
pub enum Use {
    Read,
    Write,
}

pub struct Race<S: Subject> {
    pub name: &'static str,
    /// By a process that then stays idle. It must create the segment.
    pub before: Vec<S::Op>,
    /// By each thread in turn, before they race.
    pub warm_up: Vec<S::Op>,
    pub threads: [Vec<S::Op>; 2],
    pub after: Vec<S::Op>,
    /// How often a thread is interrupted in the quick form. The long one adds 1.
    pub preemptions: usize,
    /// How many loads of one run may be stale in the quick form. The long one adds 1. `None` is all.
    pub stale_loads: Option<usize>,
    pub use_of: fn(&S::Op, &Reply) -> Option<Use>,
}

pub fn of_locks() -> Vec<Race<Locks>> {
    use locks::Op::*;
    let (write, read, release) = (Try(Bound, Exclusive), Try(Bound, Shared), Release(Bound));
    let race = |name, warm_up: &[_], one: &[_], other: &[_]| Race {
        name,
        before: vec![Open],
        warm_up: warm_up.to_vec(),
        threads: [one.to_vec(), other.to_vec()],
        after: vec![IsLocked],
        preemptions: 2,
        stale_loads: None,
        use_of: |op, reply| match (op, reply) {
            (Try(_, Shared), Reply::Number(_)) => Some(Use::Read),
            (Try(..) | Await(..), Reply::Number(_)) => Some(Use::Write),
            (TryUpgrade(_), Reply::Flag(true)) => Some(Use::Write),
            _ => None,
        },
    };
    let (used, fenced) = ([write, release], [write, Fence(Bound), release]);
    vec![
        race("writers", &used, &used, &used),
        race("writers again", &used.repeat(2), &used, &[write, release, write]),
        race("fences", &used, &fenced, &fenced),
        race("new name", &[IsLocked], &[write], &[write]),
        Race {
            before: vec![Hoard(Bound, 2 * LOCKS)],
            preemptions: 1,
            ..race("new level", &[IsLocked], &[write], &[write])
        },
        race("reader and writer", &used, &[read, release], &[write, release]),
        race("upgrade", &used, &[read, TryUpgrade(Bound)], &[read]),
        race("waiter", &used, &used, &[Await(Bound, Exclusive), release]),
    ]
}

pub fn of_semaphores() -> Vec<Race<Semaphores>> {
    use locks::Op::*;
    let take = Try(Bound, permits(2));
    vec![Race {
        name: "last permits",
        before: vec![Try(Bound, permits(1))],
        warm_up: vec![take, Release(Bound)],
        threads: [vec![take, Release(Bound)], vec![take]],
        after: vec![take],
        preemptions: 2,
        stale_loads: None,
        use_of: |op, reply| {
            matches!((op, reply), (Try(..), Reply::Number(_))).then_some(Use::Write)
        },
    }]
}

pub fn of_tables() -> Vec<Race<Keys>> {
    use table::Op::*;
    let race = |name, one: &[_], other: &[_]| Race {
        name,
        before: vec![Set(0, 10), Increment],
        warm_up: vec![Get(0)],
        threads: [one.to_vec(), other.to_vec()],
        after: vec![Scan, Count],
        preemptions: 2,
        stale_loads: None,
        use_of: |_, _| None,
    };
    vec![
        race("reused extents", &[Set(0, 20), Set(0, 30)], &[Get(0)]),
        race("insertion", &[Set(1, 20)], &[Get(0), Get(table::COUNTER)]),
        race("count", &[Pull(0)], &[Count]),
        race("one new key", &[Add(1, 20)], &[Add(1, 30)]),
        race("increments", &[Increment], &[Increment]),
        Race { before: vec![SetTimed(0, 10)], ..race("renewal", &[Set(0, 20), Lapse], &[Get(0)]) },
    ]
}

pub fn of_queues() -> Vec<Race<Jobs>> {
    use queue::Op::*;
    let race = |name, before: &[_], one: &[_], other: &[_]| Race {
        name,
        before: [&[Push(queue::LARGE + 1), Pop, Finish], before].concat(),
        warm_up: vec![Pop, Release],
        threads: [one.to_vec(), other.to_vec()],
        after: vec![Counts, Status(0)],
        preemptions: 2,
        stale_loads: Some(1),
        use_of: |_, _| None,
    };
    vec![
        race("push and pop", &[], &[Push(0)], &[Pop]),
        Race { preemptions: 1, ..race("one id", &[], &[Push(0)], &[Push(0)]) },
        Race {
            preemptions: 1,
            ..race("a freed payload", &[Push(0)], &[Pop], &[Cancel(0), Forget(0), Push(3)])
        },
        race("two workers", &[Push(0)], &[Pop], &[Pop]),
        Race { preemptions: 1, ..race("status of a new job", &[], &[Push(0)], &[Status(0)]) },
        Race { preemptions: 1, ..race("counts", &[Push(0)], &[Pop], &[Counts]) },
    ]
}
