//! All access to the Zend engine, and with that all of this crate's `unsafe`.
//!
//! `function` and `class` declare what PHP sees. A call comes in through `call` and `arguments`,
//! or a `shortcut`, and leaves through `output` or `exceptions`.
//!
//! `values` converts what is stored, and `host` gives the core's waits PHP's signals, time limits and
//! Fibers.
//!
//! A call into PHP may end in a fatal error: see `bailout`. So nothing calls or allocates in PHP
//! inside a critical section, and `module` cleans up after every request.

mod arguments;
mod bailout;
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
mod session;
mod settings;
mod shortcut;
mod trace;
pub mod values;
mod zval;

pub use arguments::{ArrayOrBool, Size};
pub use call::{Receiver, This};
pub use callable::Callable;
pub use catching::{catch, reason_for};
pub use class::{Class, Instance, Interface, Registration, Startup, state_of};
pub use exceptions::{argument_type_error, pending_exception, result_or_lost};
pub use ext_php_rs::types::ZendHashTable;
pub(crate) use function::functions;
pub use function::{Function, Parameter};
pub use host::{current_fiber, set_wait_hook};
pub use module::end_request;
pub use output::{Output, filled_string};
pub use settings::open_backend;
pub use shortcut::shortcut;
pub use trace::pending_trace;
pub use values::{Array, list, record};
pub use zval::Zval;
