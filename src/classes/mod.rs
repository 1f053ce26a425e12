//! One file for each PHP class: arguments in, one call to the core, result out.

pub mod holding;
mod lock;
mod semaphore;

use crate::engine::Startup;

pub fn register(startup: &Startup) {
    startup.register::<lock::Lock>();
    startup.register::<semaphore::Semaphore>();
}
