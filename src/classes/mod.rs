//! One file for each PHP class: arguments in, one call to the core, result out.

mod atomic;
pub mod holding;
mod job;
mod lock;
pub mod queue;
mod semaphore;
pub mod table;
mod table_iterator;

use crate::engine::Startup;

pub fn register(startup: &Startup) {
    startup.register::<lock::Lock>();
    startup.register::<semaphore::Semaphore>();
    startup.register::<atomic::Atomic>();
    startup.register::<table::SharedTable>();
    startup.register::<table_iterator::TableIterator>();
    startup.register::<queue::Queue>();
    startup.register::<job::Job>();
}
