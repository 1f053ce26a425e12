use rsipc_core::sync::LockMode::{Exclusive, Shared};

use super::Object::*;
use super::Op::{self, *};
use super::permits;
use crate::subjects::Scenario;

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
        .before(&[IsLocked])
        .meanwhile(&[Lapse, write, Fence(Bound)])
        .meanwhile(&[Lapse, IsLocked]),
        Scenario::new("taking an expired hold", &[write, Fence(Bound)])
            .before(&[Try(Timed, Exclusive), Fence(Timed), Lapse])
            .meanwhile(&[Keep(Timed), Release(Timed), Try(Timed, Exclusive), Fence(Timed)]),
        Scenario::new("detached", &[Try(Detached, Exclusive), Fence(Detached), Release(Detached)])
            .before(&[IsLocked])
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
            .before(&[IsLocked])
            .rival(&[read, TryUpgrade(Bound), IsHeld(Bound)])
            .meanwhile(&[]),
        Scenario::new("granted and still queued", &[Await(Bound, Shared)])
            .before(&[read])
            .rival(&[Await(Bound, Exclusive)])
            .meanwhile(&[AwaitUpgrade(Bound)]),
        Scenario::new("recovery", &[write, Fence(Bound), Release(Bound), FillUp])
            .before(&[IsLocked])
            .rival(&[write, Fence(Bound), Release(Bound)])
            .meanwhile(&[write, Fence(Bound)])
            .meanwhile(&[Churn]),
        Scenario::new("among abandoned names", &[write])
            .legacy(&[Hoard])
            .meanwhile(&[write, Release(Bound)]),
        Scenario::new("upgrade after a death", &[read, TryUpgrade(Bound), Release(Bound), write])
            .before(&[IsLocked])
            .rival(&[write])
            .meanwhile(&[IsLocked]),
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
    ]
}
