//! One suite for each contract, run on every back end that declares the capabilities it needs.
//! RSIPC_TEST_BACKENDS=shm,flock narrows a run to those.
//!
//! Threads stand in for processes here. Kills, forks and signals are tested in `php-tests/`.

/// Names the capabilities that a module needs, and its functions that are tests. Each is given a new
/// [`namespace::Namespace`] on each back end. A module with several suites names each.
macro_rules! suite {
    ($needs:tt: $($test:ident),+ $(,)?) => {
        suite!(on_each_backend $needs: $($test),+);
    };
    ($name:ident $needs:tt: $($test:ident),+ $(,)?) => {
        mod $name {
            use rsipc_core::capability::Capability::*;

            $(#[test]
            fn $test() {
                crate::namespace::on_each_backend(&$needs, super::$test);
            })+
        }
    };
}

mod advanced_locks;
mod atomics;
mod gearman_server;
mod locks;
mod namespace;
mod queue_basics;
mod queue_load;
mod queue_model;
mod queues;
mod rate_limits;
mod redis_server;
mod semaphores;
mod table_room;
mod tables;
