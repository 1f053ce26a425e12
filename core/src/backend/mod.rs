//! The back ends, none of which imports another, and what they have in common.

mod data_folder;
mod driver;
mod file_name;
mod handle;
mod idle;
pub(crate) mod queue_control;

#[cfg(feature = "amqp")]
pub(crate) mod amqp;
pub(crate) mod flock;
#[cfg(feature = "gearman")]
pub(crate) mod gearman;
pub(crate) mod redis;
mod roster;
pub(crate) mod shm;
pub(crate) mod sqlite;
pub(crate) mod sysv;

pub use driver::{Driver, Providers};
pub use handle::Backend;
