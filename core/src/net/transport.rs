//! A connection to a server, with or without TLS.

use std::io::{self, Read, Write};
use std::time::Instant;

use super::address::Address;
use super::socket::Socket;
use super::tls::{Tls, TlsStream};

pub const TIMED_OUT: &str = "it was silent for the DSN's timeout";

/// Reads and writes obey the deadline of its socket.
pub trait Transport: Read + Write + Send {
    fn socket(&self) -> &Socket;
    fn socket_mut(&mut self) -> &mut Socket;
}

impl Transport for Socket {
    fn socket(&self) -> &Socket {
        self
    }

    fn socket_mut(&mut self) -> &mut Socket {
        self
    }
}

impl Transport for TlsStream {
    fn socket(&self) -> &Socket {
        &self.sock
    }

    fn socket_mut(&mut self) -> &mut Socket {
        &mut self.sock
    }
}

pub fn connect(
    address: &Address,
    tls: Option<&Tls>,
    deadline: Instant,
) -> io::Result<Box<dyn Transport>> {
    let mut socket = Socket::connect(address, deadline)?;
    socket.deadline = deadline;
    Ok(match (tls, address) {
        (Some(tls), Address::Tcp { host, .. }) => Box::new(tls.handshake(host, socket)?),
        _ => Box::new(socket),
    })
}

pub fn describe(cause: &io::Error) -> String {
    if cause.kind() == io::ErrorKind::TimedOut { TIMED_OUT.to_owned() } else { cause.to_string() }
}
