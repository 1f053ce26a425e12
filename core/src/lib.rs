//! The primitives and back ends of rsipc. Nothing here knows PHP: see [`host`].
//!
//! Objects belong to one thread, and a thread counts as a process of its own.

#![deny(unsafe_code)]

pub mod atomic;
pub mod backend;
pub mod dsn;
pub mod error;
pub mod hold;
pub mod host;
pub mod inventory;
pub mod name;
#[allow(unsafe_code)]
mod os;
pub mod queue;
pub mod table;
pub mod time;
pub mod value;
pub mod wait;

pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "probe")]
pub use os::probe;
pub use os::signals;
