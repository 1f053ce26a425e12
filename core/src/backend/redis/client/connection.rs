//! One connection to one server: `HELLO`, then commands out and replies in.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use redis::{Parser, RedisError, Value};

use super::call::Call;
use super::info::{Replication, ServerInfo};
use super::options::{ClientOptions, Credentials};
use super::reply::{as_not_run, decode, refusal, take_simple};
use crate::net::{self, Address, TIMED_OUT, Transport, describe};
use crate::os::random;
use crate::{Error, ErrorKind, Result};

/// A buffer that one large value has grown beyond this is not kept.
const KEPT_BUFFER: usize = 64 * 1024;

const FIRST_READ: usize = 8 * 1024;

/// The first with `SET … PXAT` and `GETDEL`.
const OLDEST_VERSION: [u32; 2] = [6, 2];

/// After any error it must be dropped: a late reply would answer the wrong command.
pub struct Connection {
    pub address: Address,
    /// Tells it from every other connection, and is never 0.
    pub serial: u64,
    hello_reply: HashMap<String, Value>,
    /// As last read.
    info: Option<ServerInfo>,
    stream: Box<dyn Transport>,
    parser: Parser,
    output: Vec<u8>,
    /// For [`Self::round_trip`]. Nothing is left in it between calls.
    input: Box<[u8]>,
}

impl Connection {
    /// Connects to a server that is to hold data.
    pub fn to_master(
        address: &Address,
        options: &ClientOptions,
        deadline: Instant,
    ) -> Result<Self> {
        let mut connection = Self::open(address, options, &options.credentials, deadline)?;
        let expects_cluster = options.is_cluster();
        let problem = match (&*connection.hello_field("mode"), &*connection.hello_field("role")) {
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
        let version = connection.hello_field("version");
        let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        if numbers.first_chunk().is_some_and(|numbers| *numbers < OLDEST_VERSION) {
            let problem =
                format!("its version {version:?} is too old. Redis 6.2 or later is needed");
            return Err(cannot_connect(address, problem));
        }
        if options.database != 0 {
            connection.ask::<()>(&Call::keyless("SELECT").arg(options.database), deadline)?;
        }
        Ok(connection)
    }

    pub fn open(
        address: &Address,
        options: &ClientOptions,
        credentials: &Option<Credentials>,
        deadline: Instant,
    ) -> Result<Self> {
        let stream = net::connect(address, options.tls.as_ref(), deadline)
            .map_err(|cause| cannot_connect(address, describe(&cause)).transient())?;
        let mut connection = Self {
            address: address.clone(),
            serial: random::token()[0] | 1,
            hello_reply: HashMap::new(),
            info: None,
            stream,
            parser: Parser::new(),
            output: Vec::new(),
            input: vec![0; FIRST_READ].into(),
        };
        connection.hello(credentials, deadline)?;
        Ok(connection)
    }

    fn hello(&mut self, credentials: &Option<Credentials>, deadline: Instant) -> Result<()> {
        let mut hello = Call::keyless("HELLO").arg(2);
        if let Some(Credentials { user, password }) = credentials {
            hello = hello.arg("AUTH").arg(user).arg(password);
        }
        let reply = self.exchange(&hello, deadline).map_err(as_not_run)?;
        let Value::ServerError(error) = &reply else {
            self.hello_reply = decode(reply)?;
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

    /// A field of the reply to `HELLO`, such as `version`.
    pub fn hello_field(&self, name: &str) -> String {
        self.hello_reply.get(name).and_then(|value| decode(value.clone()).ok()).unwrap_or_default()
    }

    /// One round trip.
    pub fn read_info(&mut self, deadline: Instant) -> Result<ServerInfo> {
        ServerInfo::queries().iter().for_each(|query| self.queue(query));
        self.flush(deadline).map_err(as_not_run)?;
        let mut receive = || self.receive(deadline).map_err(as_not_run);
        let replies = [receive()?, receive()?, receive()?];
        replies.iter().try_for_each(|reply| self.check_not_busy(reply))?;
        Ok(self.info.insert(ServerInfo::parse(replies)).clone())
    }

    /// A server that is stuck in a script refuses `INFO`, which must not pass for one that hides it.
    fn check_not_busy(&self, reply: &Value) -> Result<()> {
        match reply {
            Value::ServerError(error) if error.code() == "BUSY" => {
                Err(refusal(&self.address, error))
            }
            _ => Ok(()),
        }
    }

    /// As last read.
    pub fn known_replication(&self) -> Option<Replication> {
        self.info.as_ref()?.replication
    }

    pub fn read_replication(&mut self, deadline: Instant) -> Result<Option<Replication>> {
        let reply = self.exchange(&Call::keyless("INFO").arg("replication"), deadline);
        let reply = reply.map_err(as_not_run)?;
        self.check_not_busy(&reply)?;
        let replication = Replication::parse(reply);
        self.info.iter_mut().for_each(|info| info.replication = replication);
        Ok(replication)
    }

    /// Why a durable call must not be sent. Only a recent approval spares the round trip.
    pub fn refusal_reason(
        &mut self,
        options: &ClientOptions,
        deadline: Instant,
    ) -> Result<Option<Error>> {
        let is_approved = self.info.as_ref().is_some_and(|info| {
            info.is_recent(options) && info.refusal_reason(&self.address, options).is_none()
        });
        if is_approved {
            return Ok(None);
        }
        Ok(self.read_info(deadline)?.refusal_reason(&self.address, options))
    }

    /// For a command that changes no data.
    pub fn ask<T: redis::FromRedisValue>(&mut self, call: &Call, deadline: Instant) -> Result<T> {
        match self.exchange(call, deadline).map_err(as_not_run)? {
            Value::ServerError(error) => Err(refusal(&self.address, &error)),
            reply => decode(reply),
        }
    }

    pub fn exchange(&mut self, call: &Call, deadline: Instant) -> Result<Value> {
        self.queue(call);
        self.flush(deadline)?;
        self.receive(deadline)
    }

    /// As `exchange`, for a connection that awaits nothing else and has no subscription. It reads the
    /// usual replies itself, because the parser would add a tenth to a round trip on loopback.
    pub fn round_trip(&mut self, call: &Call, deadline: Instant) -> Result<Value> {
        self.queue(call);
        self.flush(deadline)?;
        let length =
            self.stream.read(&mut self.input).map_err(|cause| self.broken(&cause.into()))?;
        let (mut whole, mut rest) = (&self.input[..length], &self.input[..length]);
        if let Some(reply) = take_simple(&mut rest)
            && (call.follower.is_none() || take_simple(&mut rest).is_some())
            && rest.is_empty()
        {
            return Ok(reply);
        }
        let mut parse = || self.parser.parse_value((&mut whole).chain(&mut self.stream));
        let reply = parse().and_then(|reply| match call.follower {
            Some(_) => parse().map(|_| reply),
            None => Ok(reply),
        });
        reply.map_err(|cause| self.broken(&cause))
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
            outcome => outcome.map(Some).map_err(|cause| as_not_run(self.broken(&cause))),
        }
    }

    /// False when the server has closed the connection or said something, unasked.
    pub fn is_idle(&mut self) -> bool {
        if self.stream.socket().is_quiet() {
            return true;
        }
        // What has come may be for TLS alone.
        self.stream.socket_mut().deadline = Instant::now();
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

fn cannot_connect(address: &Address, problem: impl std::fmt::Display) -> Error {
    Error::backend(format!("Cannot connect to Redis at {address}: {problem}"))
}
