//! The bytes on the wire, for every back end that has a server: addresses, sockets and TLS.

mod address;
mod certificate;
mod socket;
mod tls;
mod transport;

pub use self::address::Address;
pub use self::tls::Tls;
pub use self::transport::{TIMED_OUT, Transport, connect, describe};
