//! All access to the Zend engine, and with that all of this crate's `unsafe`.
//!
//! A fatal error jumps over Rust frames without running `Drop`. So nothing calls or allocates in
//! PHP inside a critical section, and `module` sweeps up after every request.

mod arguments;
mod call;
mod callable;
mod catching;
mod class;
mod exceptions;
mod ffi;
mod function;
mod host;
mod memory;
mod module;
mod output;
mod settings;
pub mod values;

pub use arguments::ArrayOrBool;
pub use call::{Receiver, This};
pub use callable::Callable;
pub use catching::{catch, reason_for};
pub use class::{Class, Instance, Interface, Registration, Startup, state_of};
pub use exceptions::{argument_type_error, conclude, pending_exception};
pub use ext_php_rs::types::{ZendHashTable, Zval};
pub(crate) use function::functions;
pub use function::{Function, Parameter};
pub use host::set_wait_hook;
pub use memory::expect_memory;
pub use output::{Array, Output, list, record};
pub use settings::open_backend;
