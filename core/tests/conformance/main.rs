//! One suite for each contract, run on every back end that has it.
//!
//! Threads stand in for processes here. Kills, forks and signals are tested in `php-tests/`.

/// Names the functions of a module that are tests. Each is given a new [`namespace::Namespace`].
macro_rules! suite {
    ($suite:ident: $($test:ident),+ $(,)?) => {
        macro_rules! $suite {
            ($backend:ident) => {
                mod $suite {
                    $(#[test]
                    fn $test() {
                        crate::$suite::$test(&crate::namespace::$backend());
                    })+
                }
            };
        }
    };
}

macro_rules! conform {
    ($backend:ident: $($suite:ident),+) => {
        mod $backend {
            $($suite!($backend);)+
        }
    };
}

mod namespace;
mod redis_server;

#[macro_use]
mod advanced_locks;
#[macro_use]
mod atomics;
#[macro_use]
mod locks;
#[macro_use]
mod queues;
#[macro_use]
mod semaphores;
#[macro_use]
mod table_room;
#[macro_use]
mod tables;

conform!(shm: locks, advanced_locks, semaphores, queues, atomics, tables, table_room);
conform!(flock: locks);
conform!(redis: locks, advanced_locks, semaphores, atomics, tables, queues);
conform!(sysv: semaphores);
