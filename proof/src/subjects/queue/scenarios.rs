use fastrand::Rng;

use super::Op::{self, *};
use super::{Id, LARGE};
use crate::subjects::Scenario;

pub fn all() -> Vec<Scenario<Op>> {
    let backlog = [Push(0), Push(1), Push(2)];
    vec![
        Scenario::new("first use", &[Push(1)]).meanwhile(&[Status(1), Push(2), Pop]),
        Scenario::new("working", &[PopTimed, Progress, Finish])
            .before(&backlog)
            .meanwhile(&[Status(0), Counts, Pop])
            .meanwhile(&[Lapse, Pop, Status(0)]),
        Scenario::new("setbacks", &[Pop, Release, Pop, Fail, Requeue(1), Pop, Retry, Forget(0)])
            .before(&backlog)
            .meanwhile(&[Status(0), Status(1), Counts]),
        Scenario::new("second chances", &[Pop, Fail, Requeue(0), Pop, Finish, Forget(0)])
            .before(&[Push(0), Pop, Progress, LetGo])
            .meanwhile(&[Status(0)]),
        Scenario::new("not kept", &[Finish])
            .before(&[Push(LARGE + 1), Push(0)])
            .prelude(&[Pop])
            .meanwhile(&[Status(LARGE + 1), Push(1)]),
        Scenario::new("reading", &[Status(1), Counts])
            .before(&[Push(1), Push(2), Pop, Finish])
            .meanwhile(&[Forget(1), Push(4), Push(3)])
            .meanwhile(&[Clear, Push(2), Push(1)]),
        Scenario::new("delays", &[PushDelayed(3), Lapse, Pop, Finish])
            .before(&[PushDelayed(0), Push(1), Pop])
            .meanwhile(&[Status(3), Release, Pop]),
        Scenario::new("waiting", &[Await, Finish, AwaitAny])
            .before(&[Counts])
            .meanwhile(&[Push(0)]),
        Scenario::new("waking", &[Push(0), Pop, Finish])
            .before(&[Await, AwaitAny])
            .meanwhile(&[Await]),
        Scenario::new("letting go", &[Pop, LetGo, Pop, LetGo])
            .before(&[Push(0)])
            .meanwhile(&[Status(0), Pop]),
        Scenario::new("letting go behind a writer", &[LetGo])
            .prelude(&[Pop])
            .before(&[Push(0)])
            .rival(&[Forget(1)])
            .meanwhile(&[Status(0)]),
        Scenario::new("full", &[Pop, Finish, Push(2), Push(LARGE + 1)])
            .before(&[Push(LARGE), Stuff])
            .meanwhile(&[Status(LARGE)]),
        Scenario::new("growing", &[Grow, Push(3)]).before(&backlog).meanwhile(&[
            Pop,
            Grow,
            Push(4),
        ]),
        Scenario::new("clearing", &[Clear, Push(0), Clear, Destroy])
            .before(&[Push(1), Push(2), Pop, Finish, Pop, Push(3)])
            .meanwhile(&[Counts, Finish, Push(4)]),
        Scenario::new("recovery", &[Counts, Pop])
            .before(&[Push(0), Push(1)])
            .rival(&[Pop, Finish])
            .meanwhile(&[Status(0), Pop]),
    ]
}

pub fn random_op(chance: &mut Rng) -> Op {
    let id = chance.u32(..4);
    match chance.u8(..16) {
        0..4 => Push(id),
        4 => PushDelayed(id),
        5..9 => [Pop, Pop, PopTimed, Await][chance.usize(..4)],
        9..12 => [Progress, Finish, Finish, Retry, Release, Fail, LetGo][chance.usize(..7)],
        12 => [Status(id), Counts][chance.usize(..2)],
        13 => [Requeue(id), Forget(id)][chance.usize(..2)],
        14 => Lapse,
        _ => [Clear, Destroy, Grow][chance.usize(..3)],
    }
}

/// More pops than pushes, so that workers compete.
pub fn errand(chance: &mut Rng) -> Vec<Op> {
    match chance.u8(..20) {
        0..8 => vec![Push(chance.u32(LARGE + 1..Id::MAX))],
        8 => vec![Await, Finish],
        9 | 10 => vec![Pop, Release],
        11..14 => vec![Pop, Progress, Finish],
        _ => vec![Pop, Finish],
    }
}
