//! A client for AMQP 0-9-1, as RabbitMQ speaks it. It knows nothing of jobs.
//!
//! From the top down, each layer importing only those below it:
//!
//! | Files | Job |
//! |---|---|
//! | `link` | A connection that is made on first use, after a failure and after a fork |
//! | `channel` | Calls, publishes and deliveries |
//! | `connection`, `handshake` | The channels of one socket, heartbeats, and logging in |
//! | `wire`, `decoder`, `properties` | From bytes to methods and messages, and back |
//!
//! The `amq-protocol` crate encodes and parses methods and tables. The clients that are built on it
//! need an async runtime, whose threads do not survive a fork.

mod channel;
mod connection;
mod decoder;
mod handshake;
mod link;
mod properties;
mod wire;

pub use self::channel::{Channel, Confirmation, Reply};
#[cfg(feature = "probe")]
pub use self::decoder::{Decoder, Incoming};
pub use self::decoder::{Message, Refusal};
pub use self::handshake::ClientOptions;
pub use self::link::Link;
pub use self::properties::{Field, Properties, can_encode, table, text};

/// `method!(queue::Purge { queue, nowait: false })` is that method, as a frame carries it.
macro_rules! method {
    (basic::$($rest:tt)*) => { method!(@ Basic basic $($rest)*) };
    (channel::$($rest:tt)*) => { method!(@ Channel channel $($rest)*) };
    (confirm::$($rest:tt)*) => { method!(@ Confirm confirm $($rest)*) };
    (connection::$($rest:tt)*) => { method!(@ Connection connection $($rest)*) };
    (exchange::$($rest:tt)*) => { method!(@ Exchange exchange $($rest)*) };
    (queue::$($rest:tt)*) => { method!(@ Queue queue $($rest)*) };
    (@ $class:ident $module:ident $name:ident $fields:tt) => {
        amq_protocol::protocol::AMQPClass::$class(amq_protocol::protocol::$module::AMQPMethod::$name(
            amq_protocol::protocol::$module::$name $fields
        ))
    };
}
pub(super) use method;
