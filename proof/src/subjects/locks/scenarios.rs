use rsipc_core::sync::LockMode::{Exclusive, Shared};

use super::Object::*;
use super::Op::{self, *};
use super::permits;
use crate::namespace::LOCKS;
use crate::subjects::Scenario;

/// Detached holds that leave their pool no free record.
const A_CHUNK: u32 = 62;

pub fn of_locks() -> Vec<Scenario<Op>> {
    let (write, read) = (Try(Bound, Exclusive), Try(Bound, Shared));
    vec![
        Scenario::new("first use", &[write, Fence(Bound), Release(Bound)])
            .meanwhile(&[write, Fence(Bound)])
            .meanwhile(&[write, Fence(Bound), Release(Bound), Churn]),
        Scenario::new("new name", &[write, Fence(Bound), Release(Bound), write])
            .before(&[Churn])
            .meanwhile(&[write, Fence(Bound)])
            .meanwhile(&[Churn, write])
            .meanwhile(&[Force, write, Fence(Bound), Release(Bound)]),
        Scenario::new("the same lock again", &[write, Release(Bound)].repeat(3))
            .before(&[write, Release(Bound)])
            .meanwhile(&[write, Fence(Bound)])
            .meanwhile(&[Force, write, Release(Bound), Churn, write])
            .meanwhile(&[read, Try(Second, Shared), Release(Second)]),
        Scenario::new("readers", &[read, Try(Second, Shared), Release(Bound), IsLocked])
            .before(&[read])
            .meanwhile(&[Try(Second, Shared), Release(Bound)])
            .meanwhile(&[Release(Bound), write]),
        Scenario::new("looking at readers", &[IsLocked, Inspect, Force])
            .before(&[read])
            .meanwhile(&[Try(Second, Shared), Release(Bound)]),
        Scenario::new(
            "expiry",
            &[Try(Timed, Exclusive), Refresh(Timed), Keep(Timed), Release(Timed)],
        )
        .before(&[Open])
        .meanwhile(&[Lapse, write, Fence(Bound)])
        .meanwhile(&[Lapse, IsLocked]),
        Scenario::new("taking an expired hold", &[write, Fence(Bound)])
            .before(&[Try(Timed, Exclusive), Fence(Timed), Lapse])
            .meanwhile(&[Keep(Timed), Release(Timed), Try(Timed, Exclusive), Fence(Timed)]),
        Scenario::new("detached", &[Try(Detached, Exclusive), Fence(Detached), Release(Detached)])
            .before(&[Open])
            .meanwhile(&[Fence(Detached), Release(Detached), write, Fence(Bound)])
            .meanwhile(&[Try(Detached, Exclusive), FillUp]),
        Scenario::new("waiting", &[Await(Bound, Exclusive), Release(Bound)])
            .before(&[write])
            .meanwhile(&[Release(Bound), Await(Bound, Exclusive)])
            .meanwhile(&[Release(Bound), Churn]),
        Scenario::new("behind a waiter", &[Release(Bound), Await(Bound, Shared), Release(Bound)])
            .before(&[read])
            .rival(&[Await(Bound, Exclusive)])
            .meanwhile(&[Release(Bound), Await(Bound, Exclusive)]),
        Scenario::new("upgrading", &[Try(Timed, Shared), AwaitUpgrade(Timed), Downgrade(Timed)])
            .before(&[read])
            .meanwhile(&[Release(Bound), read])
            .meanwhile(&[Release(Bound), Lapse, write])
            .meanwhile(&[Force, write]),
        Scenario::new("beside an upgrade", &[read, IsHeld(Bound)])
            .before(&[Open])
            .rival(&[read, TryUpgrade(Bound), IsHeld(Bound)])
            .meanwhile(&[]),
        Scenario::new("granted and still queued", &[Await(Bound, Shared)])
            .before(&[read])
            .rival(&[Await(Bound, Exclusive)])
            .meanwhile(&[AwaitUpgrade(Bound)]),
        Scenario::new("recovery", &[write, Fence(Bound), Release(Bound), FillUp])
            .before(&[Open])
            .rival(&[write, Fence(Bound), Release(Bound)])
            .meanwhile(&[write, Fence(Bound)])
            .meanwhile(&[Churn]),
        Scenario::new("among abandoned names", &[write])
            .legacy(&[Hoard(Bound, 2 * LOCKS)])
            .meanwhile(&[write, Release(Bound)]),
        Scenario::new("upgrade after a death", &[read, TryUpgrade(Bound), Release(Bound), write])
            .before(&[Open])
            .rival(&[write])
            .meanwhile(&[IsLocked]),
        Scenario::new("a new level", &[write, Fence(Bound)])
            .before(&[Hoard(Bound, 2 * LOCKS)])
            .meanwhile(&[write, Fence(Bound)])
            .meanwhile(&[ReleaseHoard, write, Release(Bound), Churn]),
        Scenario::new("a new chunk", &[Try(Detached, Exclusive), Release(Detached)])
            .before(&[Hoard(Detached, A_CHUNK)])
            .meanwhile(&[Try(Detached, Exclusive), Fence(Detached)]),
        Scenario::new("sweeping an expired pile", &[Open, write])
            .before(&[Hoard(Bound, 2 * LOCKS), Try(Detached, Exclusive), ReleaseHoard, Lapse])
            .meanwhile(&[Release(Detached), Try(Detached, Exclusive), Churn]),
        Scenario::new(
            "migrating a detached hold",
            &[Fence(Detached), Release(Detached), write, Fence(Bound)],
        )
        .before(&[OldAcquire(Detached, Exclusive)])
        .meanwhile(&[Inspect, write, Fence(Detached)]),
        Scenario::new("migrating a bound hold", &[write, Fence(Bound)])
            .before(&[OldAcquire(Old, Exclusive)])
            .meanwhile(&[write, OldRelease, write, Fence(Bound)])
            .meanwhile(&[IsLocked, Lapse]),
    ]
}

pub fn of_semaphores() -> Vec<Scenario<Op>> {
    let [one, two, all] = [1, 2, 3].map(permits);
    vec![
        Scenario::new("last permits", &[Try(Bound, two), Release(Bound), Try(Bound, one)])
            .before(&[Try(Bound, one)])
            .meanwhile(&[Try(Second, two)])
            .meanwhile(&[Try(Second, one), Release(Bound), Try(Bound, one)]),
        Scenario::new("waiting for permits", &[Await(Timed, all), Refresh(Timed)])
            .before(&[Try(Bound, one), Try(Timed, two)])
            .meanwhile(&[Release(Bound), Lapse])
            .meanwhile(&[Release(Bound), Await(Bound, one)]),
        Scenario::new("permits of the dead", &[Try(Bound, two), Try(Second, one)])
            .before(&[Try(Bound, one)])
            .rival(&[Try(Bound, one), Try(Detached, one)])
            .meanwhile(&[Try(Second, one), Release(Detached)]),
        Scenario::new("migrating permits", &[Try(Bound, two), Try(Bound, one)])
            .before(&[OldAcquire(Detached, one), OldAcquire(Old, one)])
            .meanwhile(&[Try(Bound, two), Release(Detached), OldDeath, Churn, Try(Bound, all)]),
    ]
}
