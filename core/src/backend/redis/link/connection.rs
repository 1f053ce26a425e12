//! One connection to one server: the greeting, then commands out and replies in.
//!
//! The `redis` crate encodes and parses. Its own connection is not used, because that hides the
//! socket: it cannot see an idle close, keep one deadline over several steps, or outlast a signal.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use redis::{Parser, RedisError, Value};

use super::info::ServerInfo;
use super::socket::Socket;
use super::tls::TlsStream;
use super::{decode, refusal};
use crate::backend::redis::call::Call;
use crate::backend::redis::settings::{Address, Credentials, Settings, Topology};
use crate::os::random;
use crate::{Error, ErrorKind, Result};

/// A buffer that one large value has grown beyond this is not kept.
const KEPT_BUFFER: usize = 64 * 1024;

/// The first with `SET … PXAT` and `GETDEL`.
const OLDEST_VERSION: [u32; 2] = [6, 2];

trait Stream: Read + Write + Send {
    fn socket(&self) -> &Socket;
    fn socket_mut(&mut self) -> &mut Socket;
}

impl Stream for Socket {
    fn socket(&self) -> &Socket {
        self
    }

    fn socket_mut(&mut self) -> &mut Socket {
        self
    }
}

impl Stream for TlsStream {
    fn socket(&self) -> &Socket {
        &self.sock
    }

    fn socket_mut(&mut self) -> &mut Socket {
        &mut self.sock
    }
}

/// After any error it must be dropped: a late reply would answer the wrong command.
pub struct Connection {
    pub address: Address,
    /// Tells it from every other connection, and is never 0.
    pub serial: u64,
    /// The server's answer to `HELLO`.
    greeting: HashMap<String, Value>,
    /// As last read.
    pub(super) info: Option<ServerInfo>,
    stream: Box<dyn Stream>,
    parser: Parser,
    output: Vec<u8>,
}

impl Connection {
    /// Connects to a server that is to hold data.
    pub fn to_master(address: &Address, settings: &Settings, deadline: Instant) -> Result<Self> {
        let mut connection = Self::open(address, settings, &settings.credentials, deadline)?;
        let expects_cluster = matches!(settings.topology, Topology::Cluster { .. });
        let problem = match (&*connection.fact("mode"), &*connection.fact("role")) {
            ("sentinel", _) => Some("it is a Sentinel: use redis+sentinel://"),
            ("cluster", _) if !expects_cluster => Some("it is in a Cluster: use redis+cluster://"),
            // A Cluster's replica redirects by itself.
            (_, "replica") if !expects_cluster => {
                return Err(cannot_connect(address, "it is a read-only replica").transient());
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(cannot_connect(address, problem));
        }
        let version = connection.fact("version");
        let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        if numbers.first_chunk().is_some_and(|numbers| *numbers < OLDEST_VERSION) {
            let problem =
                format!("its version {version:?} is too old. Redis 6.2 or later is needed");
            return Err(cannot_connect(address, problem));
        }
        if settings.database != 0 {
            connection.ask::<()>(&Call::keyless("SELECT").arg(settings.database), deadline)?;
        }
        Ok(connection)
    }

    pub fn open(
        address: &Address,
        settings: &Settings,
        credentials: &Option<Credentials>,
        deadline: Instant,
    ) -> Result<Self> {
        let stream = open_stream(address, settings, deadline)
            .map_err(|cause| cannot_connect(address, describe(&cause)).transient())?;
        let mut connection = Self {
            address: address.clone(),
            serial: random::token()[0] | 1,
            greeting: HashMap::new(),
            info: None,
            stream,
            parser: Parser::new(),
            output: Vec::new(),
        };
        connection.greet(credentials, deadline)?;
        Ok(connection)
    }

    fn greet(&mut self, credentials: &Option<Credentials>, deadline: Instant) -> Result<()> {
        let mut hello = Call::keyless("HELLO").arg(2);
        if let Some(Credentials { user, password }) = credentials {
            hello = hello.arg("AUTH").arg(user).arg(password);
        }
        let reply = self.exchange(&hello, deadline).map_err(harmless)?;
        let Value::ServerError(error) = &reply else {
            self.greeting = decode(reply)?;
            return Ok(());
        };
        // The server's own words may quote the command, and with it the password.
        let problem = match error.code() {
            "WRONGPASS" => "it refuses the user or the password (WRONGPASS)".to_owned(),
            "NOAUTH" => "it needs a password (NOAUTH)".to_owned(),
            "DENIED" => "it is in protected mode (DENIED)".to_owned(),
            _ if error.details().is_some_and(|text| text.starts_with("max number of clients")) => {
                let problem = "it has its maximum number of clients";
                return Err(cannot_connect(&self.address, problem).transient());
            }
            code => format!("it refuses HELLO ({code:?}); Redis 6.2 or later is needed"),
        };
        Err(cannot_connect(&self.address, problem))
    }

    /// A field of the greeting, such as `version`.
    pub fn fact(&self, name: &str) -> String {
        self.greeting.get(name).and_then(|value| decode(value.clone()).ok()).unwrap_or_default()
    }

    /// For a command that changes no data.
    pub fn ask<T: redis::FromRedisValue>(&mut self, call: &Call, deadline: Instant) -> Result<T> {
        match self.exchange(call, deadline).map_err(harmless)? {
            Value::ServerError(error) => Err(refusal(&self.address, &error)),
            reply => decode(reply),
        }
    }

    pub fn exchange(&mut self, call: &Call, deadline: Instant) -> Result<Value> {
        self.queue(call);
        self.flush(deadline)?;
        self.receive(deadline)
    }

    pub fn queue(&mut self, call: &Call) {
        call.write_to(&mut self.output);
    }

    pub fn flush(&mut self, deadline: Instant) -> Result<()> {
        self.stream.socket_mut().deadline = deadline;
        let sent = self.stream.write_all(&self.output).and_then(|()| self.stream.flush());
        self.output.clear();
        self.output.shrink_to(KEPT_BUFFER);
        sent.map_err(|cause| self.lost(&describe(&cause)))
    }

    /// An error reply is a value like any other.
    pub fn receive(&mut self, deadline: Instant) -> Result<Value> {
        self.parse(deadline).map_err(|cause| self.broken(&cause))
    }

    /// `None` when no whole message has arrived by the deadline. The connection then stays usable.
    pub fn try_receive(&mut self, deadline: Instant) -> Result<Option<Value>> {
        match self.parse(deadline) {
            Err(cause) if cause.is_timeout() => Ok(None),
            outcome => outcome.map(Some).map_err(|cause| harmless(self.broken(&cause))),
        }
    }

    /// False when the server has closed the connection or said something, unasked.
    pub fn is_quiet(&mut self, now: Instant) -> bool {
        self.stream.socket_mut().deadline = now;
        self.stream.read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::TimedOut)
    }

    fn parse(&mut self, deadline: Instant) -> redis::RedisResult<Value> {
        self.stream.socket_mut().deadline = deadline;
        self.parser.parse_value(&mut self.stream)
    }

    fn broken(&self, cause: &RedisError) -> Error {
        match () {
            () if cause.is_timeout() => self.lost(TIMED_OUT),
            () if cause.is_io_error() => self.lost(&format!("the connection broke ({cause})")),
            () => self.lost("it does not speak Redis's protocol"),
        }
    }

    fn lost(&self, why: &str) -> Error {
        let message = format!("No reply from Redis at {}: {why}", self.address);
        Error::new(ErrorKind::Backend { may_have_run: true }, message).transient()
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.socket().as_fd()
    }
}

fn open_stream(
    address: &Address,
    settings: &Settings,
    deadline: Instant,
) -> io::Result<Box<dyn Stream>> {
    let mut socket = Socket::connect(address, deadline)?;
    socket.deadline = deadline;
    Ok(match (&settings.tls, address) {
        (Some(tls), Address::Tcp { host, .. }) => Box::new(tls.handshake(host, socket)?),
        _ => Box::new(socket),
    })
}

const TIMED_OUT: &str = "it was silent for the DSN's timeout";

fn describe(cause: &io::Error) -> String {
    if cause.kind() == io::ErrorKind::TimedOut { TIMED_OUT.to_owned() } else { cause.to_string() }
}

fn cannot_connect(address: &Address, problem: impl std::fmt::Display) -> Error {
    Error::backend(format!("Cannot connect to Redis at {address}: {problem}"))
}

/// The same error, for when it does not matter whether the command ran.
pub fn harmless(error: Error) -> Error {
    error.with_kind(ErrorKind::Backend { may_have_run: false })
}

/// The same error, for when a command has run but cannot be counted on.
pub fn unconfirmed(error: Error) -> Error {
    error.with_kind(ErrorKind::Backend { may_have_run: true })
}
