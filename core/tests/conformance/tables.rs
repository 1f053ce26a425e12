//! What every back end with tables does.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rsipc_core::ErrorKind;
use rsipc_core::name::Name;
use rsipc_core::table::{Expiry, Lifetime, Table};
use rsipc_core::value::{Item, Number, ValueWriter};

use crate::namespace::{Namespace, failure, together};

suite!([Tables]:
    follows_a_map,
    loses_no_update,
    reads_whole_values_and_each_key_once_beside_writers,
    gives_up_a_swap_that_is_always_overtaken,
);

/// Longer than any test.
pub const LONG: Option<Duration> = Some(Duration::from_secs(3600));
const BRIEF: Duration = Duration::from_millis(1);

pub type Contents = BTreeMap<Vec<u8>, Vec<u8>>;

pub fn open(namespace: &Namespace, size: u64, evict: bool) -> Table {
    namespace.backend().table(Name::new(b"table").unwrap(), Some(size), evict).unwrap()
}

pub fn encoded(item: Item<'_>) -> Vec<u8> {
    let mut value = Vec::new();
    ValueWriter::new(&mut value).item(item);
    value
}

/// Mostly short, and now and then of up to `longest` bytes.
pub fn random_value(random: &mut fastrand::Rng, longest: usize) -> Vec<u8> {
    let longest = if random.u8(..8) == 0 { longest } else { 300 };
    let mut bytes = vec![0; random.usize(..=longest)];
    random.fill(&mut bytes);
    encoded(Item::String(&bytes))
}

/// One of `count` keys, of many lengths.
pub fn random_key(random: &mut fastrand::Rng, count: usize) -> Vec<u8> {
    let number = random.usize(..count);
    format!("{number}\0").repeat(if number.is_multiple_of(10) { number % 170 } else { 1 }).into()
}

pub fn get(table: &Table, key: &[u8]) -> Option<Vec<u8>> {
    let mut value = Vec::new();
    table.get(key, &mut value).unwrap().then_some(value)
}

/// By iterating, which must agree with `count`.
pub fn contents(table: &Table) -> Contents {
    let mut contents = Contents::new();
    for entry in table.entries().map(Result::unwrap) {
        assert!(contents.insert(entry.key, entry.value).is_none(), "a key came twice");
    }
    assert_eq!(table.count().unwrap(), contents.len() as u64);
    contents
}

/// Leaves an entry that has expired, if the key was present.
pub fn expire(table: &Table, key: &[u8]) -> bool {
    let was_present = table.touch(key, Some(BRIEF)).unwrap();
    while table.has(key).unwrap() {
        std::thread::sleep(BRIEF);
    }
    was_present
}

pub fn follows_a_map(namespace: &Namespace) {
    let mut random = fastrand::Rng::with_seed(4);
    let tables = [(); 2].map(|()| open(namespace, 1 << 20, false));
    // Each value, with whether it has an expiry.
    let mut model = BTreeMap::<Vec<u8>, (Vec<u8>, bool)>::new();
    for step in 0..8000 {
        let table = &tables[random.usize(..tables.len())];
        let (key, value) = (random_key(&mut random, 200), random_value(&mut random, 5000));
        let (ttl, old) = (LONG.filter(|_| random.bool()), model.remove(&key));
        let (stored, new) = (old.clone().map(|(value, _)| value), (value.clone(), ttl.is_some()));
        let expires = old.as_ref().map(|(_, expires)| *expires);
        assert_eq!(get(table, &key), stored, "step {step}");
        let lifetime = table.lifetime(&key).unwrap();
        assert_eq!(lifetime.map(|left| left != Lifetime::Endless), expires, "step {step}");

        // What the operation answered, what it should have, and the entry that it leaves.
        let (answer, wanted, next) = match random.u8(..40) {
            0..10 => (table.set(&key, &value, ttl).map(|()| true), true, Some(new)),
            10..14 => (table.set_many(&[(&key, &value)], ttl).map(|()| true), true, Some(new)),
            14..19 => (table.add(&key, &value, ttl), old.is_none(), old.or(Some(new))),
            19..23 => (table.delete(&key), old.is_some(), None),
            23..26 => {
                let mut pulled = Vec::new();
                let found = table.pull(&key, &mut pulled);
                (found.map(|found| found.then_some(pulled) == stored), true, None)
            }
            26..30 => (table.touch(&key, ttl), old.is_some(), stored.map(|value| (value, new.1))),
            30..34 => {
                let is_expected = random.bool();
                let swapped = table.compare_and_set(&key, |_| Ok(is_expected), &value);
                let next = old.map(|old| if is_expected { (value, old.1) } else { old });
                (swapped, is_expected && stored.is_some(), next)
            }
            34..39 => {
                let saw_stored = table.update(&key, Expiry::Keep, |current, next| {
                    next.extend(&value);
                    Ok(current == stored.as_deref())
                });
                (saw_stored, true, Some((value, expires == Some(true))))
            }
            _ => (Ok(expire(table, &key)), old.is_some(), None),
        };
        assert_eq!(answer.unwrap(), wanted, "step {step}");
        model.extend(next.map(|next| (key, next)));

        if step % 250 == 0 {
            let values = model.iter().map(|(key, (value, _))| (key.clone(), value.clone()));
            assert!(contents(table) == values.collect(), "step {step}");
        }
        if step % 2500 == 2499 {
            if step < 5000 { table.clear(b"") } else { table.destroy() }.unwrap();
            model.clear();
        }
    }
}

pub fn loses_no_update(namespace: &Namespace) {
    together(4, |_| {
        let table = open(namespace, 1 << 20, false);
        for _ in 0..250 {
            table.increment(b"number", Number::Int(1), None, None).unwrap();
            let add = |current: Option<&[u8]>, next: &mut Vec<u8>| {
                std::thread::yield_now();
                rsipc_core::value::add(current, None, Number::Int(1), next)
            };
            table.update(b"number", Expiry::Keep, add).unwrap();
        }
    });
    assert_eq!(get(&open(namespace, 1 << 20, false), b"number"), Some(encoded(Item::Int(2000))));
}

/// Meanwhile other keys come and go, and the table grows.
pub fn reads_whole_values_and_each_key_once_beside_writers(namespace: &Namespace) {
    let stamped = |stamp: u8| encoded(Item::String(&vec![stamp; 1 + 20 * usize::from(stamp)]));
    let lasting = Vec::from_iter((0..16).map(|number| vec![b'k', number]));
    let table = open(namespace, 1 << 20, false);
    lasting.iter().for_each(|key| table.set(key, &stamped(0), None).unwrap());
    let has_finished = AtomicBool::new(false);
    together(4, |thread| {
        let (mut table, mut random) =
            (open(namespace, 1 << 20, false), fastrand::Rng::with_seed(thread as u64));
        for step in (0..3000).take_while(|_| !has_finished.load(SeqCst)) {
            if thread >= 2 {
                let mut entries = Vec::from_iter(table.entries().map(Result::unwrap));
                entries.retain(|entry| entry.key.starts_with(b"k"));
                entries.sort_by(|a, b| a.key.cmp(&b.key));
                assert!(entries.iter().map(|entry| &entry.key).eq(&lasting));
                assert!(entries.iter().all(|it| it.value == stamped(*it.value.last().unwrap())));
                continue;
            }
            if step % 500 == 0 {
                table = open(namespace, (1 << 20) + step * 200, false);
            }
            table.set(random.choice(&lasting).unwrap(), &stamped(random.u8(..)), None).unwrap();
            table.set(&random_key(&mut random, 1000), &stamped(1), None).unwrap();
            table.delete(&random_key(&mut random, 1000)).unwrap();
        }
        has_finished.fetch_or(thread < 2, SeqCst);
    });
}

pub fn gives_up_a_swap_that_is_always_overtaken(namespace: &Namespace) {
    let name = Name::new(b"table").unwrap();
    let table = namespace.hasty_backend().table(name, Some(1 << 20), false).unwrap();
    let mut writes = 0;
    table.set(b"key", &encoded(Item::Int(writes)), None).unwrap();
    let overtake = |_: &[u8]| {
        writes += 1;
        assert!(writes < 1000, "it does not give up");
        table.set(b"key", &encoded(Item::Int(writes)), None).map(|()| true)
    };
    let outcome = table.compare_and_set(b"key", overtake, &encoded(Item::Int(-1)));
    assert_eq!(failure(outcome), Some(ErrorKind::Timeout));
    assert_eq!(get(&table, b"key"), Some(encoded(Item::Int(writes))));
}
