//! What every back end with semaphores does.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use rsipc_core::sync::{LockKind, LockMode};

use crate::namespace::{Namespace, ONCE, PATIENTLY, spec, together};

suite!([Semaphores]:
    follows_a_model,
    never_passes_its_limit,
);

/// Callers differ in their limits, as they do during a deploy.
pub fn follows_a_model(namespace: &Namespace) {
    let mut random = fastrand::Rng::with_seed(2);
    let semaphores = [(); 8].map(|()| namespace.hold(spec(LockKind::Semaphore, "pool")));
    let mut model = [0; 8];
    for step in 0..2000 {
        let (number, limit) = (random.usize(..model.len()), random.u32(5..=9));
        let (semaphore, left) = (&semaphores[number], limit.saturating_sub(model.iter().sum()));
        assert_eq!(semaphore.available(limit).unwrap(), left, "step {step}");
        if std::mem::take(&mut model[number]) > 0 {
            assert!(semaphore.release().unwrap(), "step {step}");
            continue;
        }
        let count = random.u32(1..=4);
        let taken = semaphore.try_acquire(LockMode::Permits { count, limit }, ONCE).unwrap();
        assert_eq!(taken, count <= left, "step {step}");
        model[number] = if taken { count } else { 0 };
    }
}

pub fn never_passes_its_limit(namespace: &Namespace) {
    let (limit, taken) = (4, AtomicU32::new(0));
    together(8, |number| {
        let semaphore = namespace.hold(spec(LockKind::Semaphore, "pool"));
        let count = number as u32 % limit + 1;
        for _ in 0..150 {
            semaphore.acquire(LockMode::Permits { count, limit }, PATIENTLY).unwrap();
            assert!(taken.fetch_add(count, SeqCst) + count <= limit);
            std::thread::yield_now();
            taken.fetch_sub(count, SeqCst);
            assert!(semaphore.release().unwrap());
        }
    });
    assert_eq!(namespace.hold(spec(LockKind::Semaphore, "pool")).available(limit).unwrap(), limit);
}
