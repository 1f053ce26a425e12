//! What every back end with atomics does.

use rsipc_core::ErrorKind;
use rsipc_core::atomic::Atomic;
use rsipc_core::name::Name;

use crate::namespace::{Namespace, ONCE, PATIENTLY, failure, together};

suite!([Atomics]:
    follows_a_model,
    gives_each_number_once,
    wakes_whoever_is_next,
);

fn open(namespace: &Namespace, initial: i64) -> Atomic {
    namespace.backend().atomic(Name::new(b"counter").unwrap(), initial).unwrap()
}

/// The numbers include those that a double, as in Lua, cannot tell apart.
pub fn follows_a_model(namespace: &Namespace) {
    const EDGES: [i64; 6] = [0, 1 << 32, 1 << 53, -(1 << 53), i64::MAX, i64::MIN];
    let mut random = fastrand::Rng::with_seed(3);
    let objects = [7, -7].map(|initial| (initial, open(namespace, initial)));
    let mut model = Some(7);
    for step in 0..3000 {
        let (initial, atomic) = &objects[random.usize(..objects.len())];
        let value = *model.get_or_insert(*initial);
        let number = random.choice(EDGES).unwrap().saturating_add(random.i64(-2..=2));
        let expect_sum = |outcome: rsipc_core::Result<i64>, sum: Option<i64>| {
            assert_eq!(outcome.as_ref().ok(), sum.as_ref(), "step {step}");
            assert_eq!(failure(outcome), sum.is_none().then_some(ErrorKind::Overflow));
            sum.or(Some(value))
        };
        assert_eq!(atomic.get().unwrap(), value, "step {step}");
        match random.u8(..20) {
            0..6 => model = expect_sum(atomic.add(number), value.checked_add(number)),
            6..12 => model = expect_sum(atomic.sub(number), value.checked_sub(number)),
            12..15 => assert_eq!(atomic.exchange(number).ok(), model.replace(number)),
            15..18 => {
                let expected = value.wrapping_add(random.i64(0..=1));
                assert_eq!(atomic.compare_and_set(expected, number).unwrap(), expected == value);
                model = Some(if expected == value { number } else { value });
            }
            18 => assert_eq!(atomic.wait(number, ONCE).unwrap(), number != value, "step {step}"),
            _ => model = atomic.destroy().map(|()| None).unwrap(),
        }
    }
}

pub fn gives_each_number_once(namespace: &Namespace) {
    let draw = |_| {
        let atomic = open(namespace, 0);
        Vec::from_iter((0..500).map(|_| atomic.add(1).unwrap()))
    };
    let mut drawn = together(4, draw).concat();
    drawn.sort();
    assert_eq!(drawn, Vec::from_iter(1..=2000));
}

/// Three threads count in turn, each sleeping until the number is its own.
pub fn wakes_whoever_is_next(namespace: &Namespace) {
    together(3, |thread| {
        let atomic = open(namespace, 0);
        for mine in (thread as i64..150).step_by(3) {
            while let Some(other) = Some(atomic.get().unwrap()).filter(|&value| value != mine) {
                assert!(atomic.wait(other, PATIENTLY).unwrap());
            }
            assert_eq!(atomic.add(1).unwrap(), mine + 1);
        }
    });
}
