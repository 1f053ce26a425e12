use fastrand::Rng;
use rsipc_core::queue::JobState::{Delayed, Failed, Ready, Running};

use super::Op::{self, *};
use super::by_job::IDS_PER_PART;
use super::{BRIEF, FIRST_OF_ERRANDS, Id, LARGE, Place};
use crate::subjects::Scenario;

const PLAIN: Place = Place { priority: 0, group: None };
const URGENT: Place = Place { priority: 1, group: None };
const GROUP: Place = Place { priority: 0, group: Some(1) };
const URGENT_IN_GROUP: Place = Place { priority: 1, group: Some(1) };
const OTHER_GROUP: Place = Place { priority: -1, group: Some(2) };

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
        Scenario::new("growing", &[Push(3), Pop, Finish, PushMany(4, PLAIN)])
            .before(&backlog)
            .meanwhile(&[Grow, Counts]),
        Scenario::new("clearing", &[Clear, Push(0), Clear, Destroy])
            .before(&[Push(1), PushAs(2, GROUP), Pop, Finish, Pop, Cancel(2), Push(3)])
            .meanwhile(&[Counts, Finish, Push(3)]),
        Scenario::new("being cleared", &[Pop, Finish, PushMany(1, PLAIN)])
            .before(&[Push(0)])
            .meanwhile(&[Clear, Push(3)]),
        Scenario::new("expiring", &[Lapse, Push(BRIEF), Pop, Finish, Lapse, Push(0)])
            .before(&[Push(BRIEF), Pop, Finish])
            .meanwhile(&[Status(BRIEF), Push(BRIEF)]),
        Scenario::new("one id", &[Push(1)]).rival(&[Push(1)]).meanwhile(&[Status(1), Counts]),
        Scenario::new("upgrading", &[Pop]).before(&[Inherit]).meanwhile(&[
            Counts,
            Status(4),
            Push(5),
        ]),
        Scenario::new("recovery", &[Counts, Pop])
            .before(&[Push(0), Push(1)])
            .rival(&[Pop, Finish])
            .meanwhile(&[Status(0), Pop]),
    ]
    .into_iter()
    .chain(of_order())
    .chain([ending_a_move("ending a move")])
    .chain(on_disk().map(Scenario::on_local))
    .collect()
}

/// For the shared memory that orders the writers of a database, and wakes its workers.
fn on_disk() -> [Scenario<Op>; 4] {
    [
        Scenario::new("first use on disk", &[Push(1)]).meanwhile(&[Status(1), Push(2), Pop]),
        Scenario::new("waiting on disk", &[Await, Finish])
            .before(&[Push(0), Pop, Finish])
            .meanwhile(&[Push(1)])
            .meanwhile(&[Await]),
        Scenario::new("destroying on disk", &[Destroy, Push(1)])
            .before(&[Push(0)])
            .meanwhile(&[Push(2), Counts]),
        ending_a_move("ending a move on disk"),
    ]
}

fn ending_a_move(name: &str) -> Scenario<Op> {
    Scenario::new(name, &[DestroyIfEmpty, Push(1), DestroyIfEmpty])
        .before(&[Push(0), Pop, Finish])
        .meanwhile(&[Push(2), Counts])
        .meanwhile(&[DestroyIfEmpty, Push(2)])
}

fn of_order() -> Vec<Scenario<Op>> {
    vec![
        Scenario::new("priorities", &[PushAs(1, URGENT), Pop, Retry])
            .before(&[PushAs(2, OTHER_GROUP), Push(0)])
            .meanwhile(&[PushAs(3, URGENT), Pop]),
        Scenario::new("a group", &[PopTimed, Retry, Pop, Finish, Pop, Fail])
            .before(&[PushAs(0, GROUP), PushAs(1, URGENT_IN_GROUP), PushAs(2, GROUP)])
            .meanwhile(&[Pop, Counts])
            .meanwhile(&[Lapse, Pop, Finish, Pop]),
        Scenario::new(
            "joining a group",
            &[PushAs(1, GROUP), PushAs(2, GROUP), Requeue(0), Forget(1)],
        )
        .before(&[PushAs(0, GROUP), Pop, Fail])
        .meanwhile(&[PushAs(3, GROUP), Pop, Finish, Pop]),
        Scenario::new("a stuck group", &[Pop, Finish, Pop])
            .before(&[PushAs(0, GROUP), PushAs(1, GROUP), Pop, PushMany(2, OTHER_GROUP)])
            .meanwhile(&[Counts]),
        Scenario::new("cancelling", &[Cancel(1), Cancel(0), Pop, Cancel(3)])
            .before(&[PushMany(0, GROUP), Pop, Push(3)])
            .meanwhile(&[Progress, Status(0), Forget(0), Finish, Pop]),
        Scenario::new("being cancelled", &[Progress, Finish])
            .before(&[PushMany(0, GROUP)])
            .prelude(&[PopTimed, Cancel(0)])
            .meanwhile(&[Pop, Requeue(0), Counts])
            .meanwhile(&[Lapse, Pop]),
        Scenario::new("a batch", &[PushMany(0, PLAIN), PushMany(3, GROUP)])
            .before(&[Push(1)])
            .meanwhile(&[Counts, Status(2), Status(5), Pop])
            .meanwhile(&[Push(2), PushAs(4, GROUP), Counts]),
        Scenario::new("a batch for a full queue", &[PushMany(0, GROUP), Counts])
            .before(&[Stuff])
            .meanwhile(&[Status(0)]),
        Scenario::new("pausing", &[Pause, Push(0), Clear, Push(1), Resume]).meanwhile(&[Pop]),
        Scenario::new("paging", &[List(Ready), List(Delayed)])
            .before(&[PushMany(0, PLAIN), PushMany(3, GROUP)])
            .meanwhile(&[Pop, PushAs(LARGE + 1, URGENT), Forget(1), Cancel(4)]),
        Scenario::new("paging behind a writer", &[Pop, Fail, Cancel(4)])
            .before(&[PushMany(0, PLAIN), PushMany(3, GROUP)])
            .meanwhile(&[List(Ready), List(Delayed), List(Running), List(Failed)]),
    ]
}

pub fn random_op(chance: &mut Rng) -> Op {
    let id = chance.u32(..4);
    let place = [PLAIN, URGENT, GROUP, URGENT_IN_GROUP, OTHER_GROUP][chance.usize(..5)];
    match chance.u8(..18) {
        0 | 1 => Push(id),
        2 => PushAs(id, place),
        3 => PushMany(id % 2, place),
        4 => PushDelayed(id),
        5..9 => [Pop, Pop, PopTimed, Await][chance.usize(..4)],
        9..12 => [Progress, Finish, Finish, Retry, Release, Fail, LetGo][chance.usize(..7)],
        12 => [Status(id), Counts][chance.usize(..2)],
        13 => [Requeue(id), Forget(id)][chance.usize(..2)],
        14 => Lapse,
        15 => Cancel(id),
        16 => [List(Ready), List(Delayed), Pause, Resume][chance.usize(..4)],
        _ => [Clear, Destroy, Grow][chance.usize(..3)],
    }
}

/// More pops than pushes, so that workers compete.
pub fn errand(chance: &mut Rng) -> Vec<Op> {
    let id = chance.u32(FIRST_OF_ERRANDS..Id::MAX - IDS_PER_PART) / IDS_PER_PART * IDS_PER_PART;
    let group = Place { priority: chance.i8(0..2), group: Some(id) };
    match chance.u8(..22) {
        0..3 => vec![Push(id)],
        3 => vec![PushMany(id, PLAIN)],
        4 => vec![PushMany(id, group)],
        5 => vec![PushMany(id, group), Pop, Cancel(id), Progress, Finish],
        8 => vec![Await, Finish],
        9 | 10 => vec![Pop, Release],
        11..14 => vec![Pop, Progress, Finish],
        _ => vec![Pop, Finish],
    }
}
