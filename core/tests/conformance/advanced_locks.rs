//! Expiry, detached holds, fencing, conversion and force.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rsipc_core::ErrorKind;
use rsipc_core::name::Owner;
use rsipc_core::sync::LockMode::{Exclusive, Shared};
use rsipc_core::sync::{LockKind, LockSpec};

use crate::namespace::{Namespace, ONCE, PATIENTLY, failure, spec, together};

suite!([Locks, Ttl, Detached, Conversion, Fencing, ForcedRelease, Holders]:
    an_expired_holder_cannot_harm_its_successor,
    a_detached_hold_belongs_to_its_owner,
    fencing_tokens_rise,
    an_upgraded_hold_stands_alone,
    force_ends_every_hold,
);

fn owned_by(owner: &str) -> LockSpec {
    LockSpec { owner: Owner::new(Some(owner.as_bytes())).unwrap(), ..spec(LockKind::Lock, "job") }
}

pub fn an_expired_holder_cannot_harm_its_successor(namespace: &Namespace) {
    let ttl = Duration::from_millis(40);
    let first = namespace.hold(LockSpec { ttl: Some(ttl), ..owned_by("same") });
    let second = namespace.hold(owned_by("same"));
    let start = Instant::now();
    first.acquire(Exclusive, ONCE).unwrap();
    second.acquire(Exclusive, PATIENTLY).unwrap();
    assert!(start.elapsed() >= ttl);

    assert!(!first.refresh(Some(ttl)).unwrap());
    assert_eq!(failure(first.fence()), Some(ErrorKind::Lost));
    assert!(!first.release().unwrap());
    assert!(second.release().unwrap());
}

pub fn a_detached_hold_belongs_to_its_owner(namespace: &Namespace) {
    let detached = |owner| namespace.hold(LockSpec { detached: true, ..owned_by(owner) });
    together(1, |_| detached("web").acquire(Exclusive, ONCE).unwrap());

    assert!(!detached("other").release().unwrap());
    assert!(!namespace.hold(owned_by("web")).release().unwrap(), "a bound object has no claim");
    assert!(!detached("web").try_acquire(Exclusive, ONCE).unwrap(), "it is not re-entrant");
    assert!(detached("web").is_held().unwrap());
    assert!(detached("web").release().unwrap());
    assert!(!detached("web").is_locked().unwrap());
}

pub fn fencing_tokens_rise(namespace: &Namespace) {
    let tokens = Mutex::new(Vec::new());
    together(4, |_| {
        let lock = namespace.lock("job");
        for _ in 0..100 {
            lock.acquire(Exclusive, PATIENTLY).unwrap();
            let token = lock.fence().unwrap();
            assert_eq!(lock.fence().unwrap(), token);
            tokens.lock().unwrap().push(token);
            lock.release().unwrap();
        }
    });
    assert!(tokens.into_inner().unwrap().is_sorted_by(|earlier, later| earlier < later));
}

pub fn an_upgraded_hold_stands_alone(namespace: &Namespace) {
    let inside = AtomicU32::new(0);
    let upgrades = together(4, |_| {
        let lock = namespace.lock("page");
        let round = |_: &u32| {
            lock.acquire(Shared, PATIENTLY).unwrap();
            inside.fetch_add(1, SeqCst);
            std::thread::yield_now();
            let has_upgraded = lock.upgrade(PATIENTLY).unwrap();
            if has_upgraded {
                assert_eq!(inside.load(SeqCst), 1);
                std::thread::yield_now();
                assert_eq!(inside.load(SeqCst), 1);
                lock.downgrade().unwrap();
            }
            inside.fetch_sub(1, SeqCst);
            assert!(lock.release().unwrap());
            has_upgraded
        };
        (0..150).filter(round).count()
    });
    assert!(upgrades.iter().sum::<usize>() > 0);
}

pub fn force_ends_every_hold(namespace: &Namespace) {
    let readers = [(); 3].map(|()| namespace.lock("page"));
    readers.iter().for_each(|reader| reader.acquire(Shared, ONCE).unwrap());
    let operator = namespace.lock("page");
    assert_eq!(operator.holders().unwrap().len(), 3);
    assert!(operator.force_release().unwrap());
    assert!(!operator.force_release().unwrap());

    operator.acquire(Exclusive, ONCE).unwrap();
    assert!(readers.iter().all(|reader| !reader.release().unwrap()));
    assert!(operator.is_held().unwrap());
}
