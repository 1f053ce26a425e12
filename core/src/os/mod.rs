//! System calls and mappings behind safe types. The only `unsafe` of this crate is here.

pub mod access;
pub mod byte_lock;
pub mod clock;
pub mod deadline;
pub mod exit_wake;
pub mod folder;
pub mod fork;
pub mod growing_mapping;
pub mod lock_wait;
pub mod mapping;
pub mod markers;
pub mod memory;
pub mod memory_folder;
#[cfg(feature = "probe")]
pub mod probe;
pub mod random;
pub mod remedy;
pub mod semaphore_set;
pub mod shared;
mod sigbus;
pub mod signals;
pub mod sqlite;
pub mod tagged_box;
pub mod thread;
