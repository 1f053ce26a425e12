//! The PHP extension. `classes` and `functions` say what PHP sees; `engine` talks to Zend.

#![deny(unsafe_code)]

mod classes;
#[allow(unsafe_code)]
mod engine;
mod functions;
mod inventory;
