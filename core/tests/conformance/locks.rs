//! What every back end with locks does.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rsipc_core::ErrorKind;
use rsipc_core::sync::LockMode::{self, Exclusive, Shared};

use crate::namespace::{Namespace, ONCE, PATIENTLY, failure, together};

suite!([Locks]:
    follows_a_model,
    readers_and_writers_never_overlap,
    a_wait_lasts_its_whole_timeout,
    a_wait_on_itself_is_a_deadlock,
    any_bytes_are_a_name,
);

pub fn follows_a_model(namespace: &Namespace) {
    const NAMES: usize = 3;
    let new = |number: usize| namespace.lock((number % NAMES).to_string());
    let mut random = fastrand::Rng::with_seed(1);
    let mut locks: Vec<_> = (0..4 * NAMES).map(new).collect();
    let mut model: Vec<Option<LockMode>> = vec![None; locks.len()];
    for step in 0..3000 {
        let number = random.usize(..locks.len());
        let rivals: Vec<_> = model.iter().skip(number % NAMES).step_by(NAMES).flatten().collect();
        let (lock, mode) = (&locks[number], LockMode::of_lock(random.bool()));
        assert_eq!(lock.is_locked().unwrap(), !rivals.is_empty(), "step {step}");
        assert_eq!(lock.is_held().unwrap(), model[number].is_some(), "step {step}");
        match (random.u8(..4), model[number]) {
            (0, held) => assert_eq!(lock.release().unwrap(), held.is_some(), "step {step}"),
            (1, _) => locks[number] = new(number),
            (_, Some(_)) => {
                assert_eq!(failure(lock.acquire(mode, ONCE)), Some(ErrorKind::Misuse));
                continue;
            }
            (_, None) => {
                let fits = rivals.iter().all(|rival| (**rival, mode) == (Shared, Shared));
                assert_eq!(lock.try_acquire(mode, ONCE).unwrap(), fits, "step {step}");
                model[number] = fits.then_some(mode);
                continue;
            }
        }
        model[number] = None;
    }
}

pub fn readers_and_writers_never_overlap(namespace: &Namespace) {
    const WRITER: i64 = 1 << 32;
    let inside = AtomicI64::new(0);
    together(8, |number| {
        let lock = namespace.lock("page");
        for round in 0..150 {
            let (mode, weight, others) =
                if (number + round) % 3 == 0 { (Exclusive, WRITER, 0) } else { (Shared, 1, 7) };
            lock.acquire(mode, PATIENTLY).unwrap();
            assert!(inside.fetch_add(weight, SeqCst) <= others);
            std::thread::yield_now();
            inside.fetch_sub(weight, SeqCst);
            assert!(lock.release().unwrap());
        }
    });
}

pub fn a_wait_lasts_its_whole_timeout(namespace: &Namespace) {
    let holder = namespace.lock("job");
    holder.acquire(Exclusive, ONCE).unwrap();
    together(2, |_| {
        let (waiter, timeout) = (namespace.lock("job"), Duration::from_millis(130));
        let start = Instant::now();
        assert_eq!(failure(waiter.acquire(Shared, Some(timeout))), Some(ErrorKind::Timeout));
        assert!(start.elapsed() >= timeout);
        assert!(!waiter.is_held().unwrap());
    });
    assert!(holder.release().unwrap());
    assert!(holder.try_acquire(Exclusive, ONCE).unwrap(), "those who gave up left nothing");
}

pub fn a_wait_on_itself_is_a_deadlock(namespace: &Namespace) {
    let (first, second) = (namespace.lock("job"), namespace.lock("job"));
    first.acquire(Shared, ONCE).unwrap();
    assert_eq!(failure(second.acquire(Exclusive, None)), Some(ErrorKind::Deadlock));
    assert!(first.is_held().unwrap());
}

pub fn any_bytes_are_a_name(namespace: &Namespace) {
    let long = |last: u8| [&[b'x'; 1023][..], &[last]].concat();
    let short: [&[u8]; 9] = [b"b", b"a/../b", b"B", b"b\0", b"..", b"%62", b"{b}", b"}", b"\xff"];
    let names: Vec<_> = short.map(Vec::from).into_iter().chain([long(1), long(2)]).collect();
    let locks: Vec<_> = names.iter().map(|name| namespace.lock(name)).collect();
    for (lock, name) in locks.iter().zip(&names) {
        assert!(lock.try_acquire(Exclusive, ONCE).unwrap(), "{}", name.escape_ascii());
        assert!(!namespace.lock(name).try_acquire(Shared, ONCE).unwrap());
    }
}
