//! What a back end does whose tables have a size: refusing, evicting, reusing room and growing.

use rsipc_core::{ErrorKind, size};

use crate::namespace::{Namespace, failure};
use crate::tables::{Contents, LONG, contents, expire, get, open, random_key, random_value};

suite!([TableLimit]:
    follows_a_map_while_full,
    forgets_only_what_it_counts_as_evicted,
);

const SMALLEST: u64 = *size::LIMITS.start();
/// With its share of the overhead, in the smallest table.
const LARGEST_BATCH: u64 = 22_000;

/// The table's memory is written over about fifty times, and grows on the way.
pub fn follows_a_map_while_full(namespace: &Namespace) {
    let mut random = fastrand::Rng::with_seed(5);
    let (first, mut model, mut refusals) = (open(namespace, SMALLEST, false), Contents::new(), 0);
    for size in [SMALLEST, 2 * SMALLEST, 3 * SMALLEST] {
        let tables = [open(namespace, size, false), first.clone()];
        for step in 0..8000 {
            let table = &tables[random.usize(..tables.len())];
            let key = random_key(&mut random, 600);
            assert_eq!(get(table, &key).as_ref(), model.get(&key), "step {step}");
            match random.u8(..100) {
                0 => assert_eq!(expire(table, &key), model.remove(&key).is_some()),
                1..20 => assert_eq!(table.delete(&key).unwrap(), model.remove(&key).is_some()),
                _ => {
                    let keys = [key, random_key(&mut random, 600)];
                    let batch = keys.map(|key| (key, random_value(&mut random, 6000)));
                    let batch = &batch[..random.usize(1..=2)];
                    let pairs = Vec::from_iter(batch.iter().map(|(k, v)| (&k[..], &v[..])));
                    let outcome = match pairs[..] {
                        [(key, value)] => table.set(key, value, LONG.filter(|_| random.bool())),
                        _ => table.set_many(&pairs, LONG),
                    };
                    if outcome.is_ok() {
                        model.extend(batch.iter().cloned());
                        continue;
                    }
                    assert_eq!(failure(outcome), Some(ErrorKind::Full), "step {step}");
                    let stats = table.stats().unwrap();
                    assert!(stats.used.unwrap() + LARGEST_BATCH > size, "at {stats:?}");
                    refusals += 1;
                }
            }
        }
        assert!(contents(&first) == model, "at {size} bytes");
    }
    assert!(refusals > 1000, "it was full only {refusals} times");
    model.keys().for_each(|key| assert!(first.delete(key).unwrap()));
    assert_eq!(first.stats().unwrap().used, Some(0));
}

pub fn forgets_only_what_it_counts_as_evicted(namespace: &Namespace) {
    let mut random = fastrand::Rng::with_seed(6);
    let (table, mut model, mut evicted) = (open(namespace, SMALLEST, true), Contents::new(), 0);
    for step in 0..2500 {
        if step == 1500 {
            open(namespace, 2 * SMALLEST, true);
        }
        let (key, value) = (random_key(&mut random, 2000), random_value(&mut random, 8000));
        table.set(&key, &value, LONG.filter(|_| random.bool())).unwrap();
        assert_eq!(get(&table, &key).as_ref(), Some(&value), "step {step}");
        model.insert(key, value);

        let stats = table.stats().unwrap();
        if stats.evictions != Some(evicted) {
            evicted += model.extract_if(.., |key, _| !table.has(key).unwrap()).count() as u64;
        }
        assert_eq!((stats.entries, stats.evictions), (model.len() as u64, Some(evicted)));
    }
    assert!(evicted > 1000 && contents(&table) == model);
}
