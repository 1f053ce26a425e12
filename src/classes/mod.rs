//! One file for each PHP class: arguments in, one call to the core, result out.

mod atomic;
mod job;
mod lock;
pub mod lock_object;
mod queue;
pub mod queue_reports;
mod rate_limiter;
mod semaphore;
pub mod table;
mod table_iterator;

use crate::engine::Startup;

pub fn register(startup: &Startup) {
    startup.register::<lock::RsLock>();
    startup.register::<semaphore::RsSemaphore>();
    startup.register::<atomic::RsAtomic>();
    startup.register::<rate_limiter::RsRateLimiter>();
    startup.register::<table::RsSharedTable>();
    startup.register::<table_iterator::TableIterator>();
    startup.register::<queue::RsQueue>();
    startup.register::<job::RsJob>();
}
