//! The primitives and back ends of rsipc. Nothing here knows PHP: see [`runtime::host`].
//!
//! Imports run one way: [`factory`], [`backend`], the primitives ([`sync`], [`table`], [`atomic`],
//! [`queue`], [`limiter`]), [`runtime`], `os`. docs/architecture.md has the map.
//!
//! Objects belong to one thread, and a thread counts as a process of its own.

#![deny(unsafe_code)]

pub mod atomic;
pub mod backend;
pub mod broker;
pub mod capability;
pub mod dsn;
pub mod error;
pub mod factory;
pub mod inventory;
pub mod limiter;
pub mod name;
mod net;
#[allow(unsafe_code)]
mod os;
pub mod queue;
pub mod runtime;
pub mod session;
pub mod size;
pub mod sync;
pub mod table;
pub mod time;
pub mod transfer;
pub mod value;

#[cfg(all(feature = "probe", feature = "amqp"))]
pub use backend::amqp::decode_all as decode_amqp;
#[cfg(all(feature = "probe", feature = "gearman"))]
pub use backend::gearman::fuzz as gearman_parsers;
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "probe")]
pub use os::probe;
pub use os::signals;
