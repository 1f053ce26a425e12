//! What every back end with rate limiters does.

use std::time::{Duration, Instant};

use rsipc_core::ErrorKind;
use rsipc_core::inventory::InspectQuery;
use rsipc_core::limiter::{Limiter, Rate};
use rsipc_core::name::Name;

use crate::namespace::{Namespace, ONCE, PATIENTLY, failure, together};

suite!([RateLimits]:
    follows_a_model,
    gives_each_unit_once,
    keeps_fractions_of_a_nanosecond,
    refills_when_it_said,
    books_turns_one_after_another,
    forgets_idle_keys,
);

/// Nothing refills during a test.
const DAY: f64 = 86_400.0;

fn open(namespace: &Namespace, limit: i64, per: f64, burst: i64) -> Limiter {
    let rate = Rate::new(limit, per, Some(burst)).unwrap();
    namespace.backend().limiter(Name::new(b"it:{a}").unwrap(), rate).unwrap()
}

pub fn follows_a_model(namespace: &Namespace) {
    const BURST: u64 = 7;
    let keys = [&b""[..], b"a", b"\0{*}", &[b'k'; 63], &[b'k'; 64], &[b'k'; 5000]];
    let objects = [(); 2].map(|()| open(namespace, 1, DAY, BURST as i64));
    let (mut random, mut used) = (fastrand::Rng::with_seed(5), keys.map(|_| 0));
    let days = |span: Duration| (span.as_secs_f64() / DAY).round() as u64;
    for step in 0..2000 {
        let (limiter, which) = (&objects[random.usize(..2)], random.usize(..keys.len()));
        let (key, cost) = (keys[which], random.u64(0..=3));
        let lack = (used[which] + cost.max(1)).saturating_sub(BURST);
        let used_after = used[which] + if lack == 0 { cost } else { 0 };
        match random.u8(..100) {
            0 => used = limiter.destroy().map(|()| keys.map(|_| 0)).unwrap(),
            1..12 => used[which] = limiter.reset(key).map(|()| 0).unwrap(),
            12..30 => {
                let outcome = failure(limiter.acquire(key, cost as i64, PATIENTLY));
                assert_eq!(outcome, (lack > 0).then_some(ErrorKind::Timeout), "step {step}");
                used[which] = used_after;
            }
            _ => {
                let it = limiter.attempt(key, cost as i64).unwrap();
                assert_eq!(
                    (it.is_allowed, it.remaining, days(it.retry_after), days(it.reset_after)),
                    (lack == 0, BURST - used_after, lack, used_after),
                    "step {step}"
                );
                used[which] = used_after;
            }
        }
    }
}

pub fn gives_each_unit_once(namespace: &Namespace) {
    let draw = |_| {
        let limiter = open(namespace, 1, DAY, 1500);
        let decisions = (0..500).map(|_| limiter.attempt(b"", 1).unwrap());
        Vec::from_iter(decisions.filter(|it| it.is_allowed).map(|it| it.remaining))
    };
    let mut drawn = together(4, draw).concat();
    drawn.sort();
    assert_eq!(drawn, Vec::from_iter(0..1500));
}

/// Many small costs come to exactly what one large one does, whatever the clock's resolution.
pub fn keeps_fractions_of_a_nanosecond(namespace: &Namespace) {
    let limiter = open(namespace, 7, 1e6, 7000);
    for left in (6000..7000).rev() {
        assert_eq!(limiter.attempt(b"", 1).unwrap().remaining, left);
    }
    assert!(limiter.attempt(b"", 6000).unwrap().is_allowed);
    assert!(!limiter.attempt(b"", 1).unwrap().is_allowed);

    let bytes = open(namespace, 3_000_000_000, 1.0, 3_000_000_000_000);
    let backlog = bytes.attempt(b"bytes", 3_000_000_000_000).unwrap().reset_after;
    assert_eq!(backlog, Duration::from_secs(1002), "a third of a nanosecond is 334 ps");
}

pub fn refills_when_it_said(namespace: &Namespace) {
    let (limiter, start) = (open(namespace, 50, 1.0, 2), Instant::now());
    for _ in 0..6 {
        let decision = limiter.attempt(b"", 1).unwrap();
        if !decision.is_allowed {
            // Redis counts in microseconds.
            std::thread::sleep(decision.retry_after + Duration::from_micros(1));
            assert!(limiter.attempt(b"", 1).unwrap().is_allowed);
        }
    }
    assert!(start.elapsed() >= Duration::from_millis(79));
}

pub fn books_turns_one_after_another(namespace: &Namespace) {
    let start = Instant::now();
    let pass = |_| {
        let limiter = open(namespace, 100, 1.0, 1);
        Vec::from_iter((0..5).map(|_| limiter.acquire(b"", 1, None).map(|()| start.elapsed())))
    };
    let mut times = Vec::from_iter(together(4, pass).into_iter().flatten().map(Result::unwrap));
    times.sort();
    for (turn, time) in times.into_iter().enumerate() {
        assert!(time.as_micros() + 1 >= 10_000 * turn as u128, "turn {turn} came at {time:?}");
    }
    let slow = open(namespace, 1, DAY, 1);
    slow.acquire(b"slow", 1, ONCE).unwrap();
    assert_eq!(failure(slow.acquire(b"slow", 1, ONCE)), Some(ErrorKind::Timeout));
}

pub fn forgets_idle_keys(namespace: &Namespace) {
    let keys = || {
        Vec::from_iter(
            namespace
                .backend()
                .inspect(&InspectQuery::default())
                .unwrap()
                .limiters
                .iter()
                .map(|it| it.keys),
        )
    };
    let (slow, quick) = (open(namespace, 1, DAY, 1), open(namespace, 1000, 1.0, 1));
    slow.attempt(b"only looks", 0).unwrap();
    assert_eq!(keys(), [0_u64; 0]);
    slow.attempt(b"busy", 1).unwrap();
    (0..100u8).for_each(|key| assert!(quick.attempt(&[key], 1).unwrap().is_allowed));
    let start = Instant::now();
    while keys() != [1] {
        assert!(Some(start.elapsed()) < PATIENTLY, "{:?} keys stay", keys());
    }
    slow.destroy().unwrap();
    assert_eq!(keys(), [0_u64; 0]);
}
