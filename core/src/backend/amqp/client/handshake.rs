//! Connecting, logging in, and agreeing on limits.

use std::time::{Duration, Instant};

use amq_protocol::protocol::AMQPClass;
use amq_protocol::types::AMQPValue;

use super::decoder::{Incoming, Refusal};
use super::method;
use super::properties::{table, text};
use super::wire::Wire;
use crate::net::{self, Address, TIMED_OUT, Tls, describe};
use crate::queue::worker_name;
use crate::{Error, Result};

const FRAME_MAX: u32 = 128 * 1024;
/// The specification's.
const SMALLEST_FRAME_MAX: u32 = 4096;

/// Deliberately not `Debug`.
pub struct ClientOptions {
    /// The nodes of one cluster.
    pub addresses: Vec<Address>,
    pub tls: Option<Tls>,
    pub user: String,
    pub password: String,
    /// At most 255 bytes.
    pub virtual_host: String,
    /// Seconds. 0 is none.
    pub heartbeat: u16,
    pub timeout: Duration,
}

pub struct Session {
    pub wire: Wire,
    pub version: String,
    pub channel_max: u16,
}

pub fn log_in(address: &Address, options: &ClientOptions, deadline: Instant) -> Result<Session> {
    let stream = net::connect(address, options.tls.as_ref(), deadline)
        .map_err(|cause| cannot_connect(address, describe(&cause)).transient())?;
    let mut wire = Wire::new(stream, FRAME_MAX as usize);
    let reply = |wire: &mut Wire| next_method(wire, address, options, deadline);
    let out_of_turn = || cannot_connect(address, "it sent a frame out of turn");

    let method!(connection::Start { server_properties, .. }) = reply(&mut wire)? else {
        return Err(out_of_turn());
    };
    let version = server_properties.inner().get("version").and_then(AMQPValue::as_long_string);
    wire.queue(0, start_ok(options));

    let method!(connection::Tune { channel_max, frame_max, .. }) = reply(&mut wire)? else {
        return Err(out_of_turn());
    };
    let channel_max = if channel_max == 0 { u16::MAX } else { channel_max };
    let frame_max = match frame_max {
        0 => FRAME_MAX,
        offered => offered.clamp(SMALLEST_FRAME_MAX, FRAME_MAX),
    };
    let heartbeat = options.heartbeat;
    wire.queue(0, method!(connection::TuneOk { channel_max, frame_max, heartbeat }));
    wire.queue(0, method!(connection::Open { virtual_host: options.virtual_host.as_str().into() }));

    let method!(connection::OpenOk {}) = reply(&mut wire)? else { return Err(out_of_turn()) };
    wire.frame_max = frame_max as usize;
    wire.heartbeat = (heartbeat > 0).then(|| Duration::from_secs(heartbeat.into()));
    Ok(Session { wire, version: version.map(ToString::to_string).unwrap_or_default(), channel_max })
}

fn start_ok(options: &ClientOptions) -> AMQPClass {
    let notices = ["authentication_failure_close", "connection.blocked", "consumer_cancel_notify"];
    let client_properties = table([
        ("product", text("rsipc")),
        ("version", text(env!("CARGO_PKG_VERSION"))),
        ("connection_name", text([b"rsipc ", &*worker_name()].concat())),
        ("capabilities", AMQPValue::FieldTable(table(notices.map(|name| (name, true.into()))))),
    ]);
    method!(connection::StartOk {
        client_properties,
        mechanism: "PLAIN".into(),
        response: format!("\0{}\0{}", options.user, options.password).into(),
        locale: "en_US".into(),
    })
}

fn next_method(
    wire: &mut Wire,
    address: &Address,
    options: &ClientOptions,
    deadline: Instant,
) -> Result<AMQPClass> {
    let outage = |problem: &str| cannot_connect(address, problem).transient();
    let received = wire.flush(deadline).and_then(|()| wire.receive(deadline));
    let Refusal { code, text } = match received.map_err(|cause| outage(&describe(&cause)))? {
        Some((0, Incoming::Method(method))) => return Ok(method),
        Some((0, Incoming::Close(refusal))) => refusal,
        Some(_) => return Err(outage("it sent a frame out of turn")),
        None => return Err(outage(TIMED_OUT)),
    };
    wire.queue(0, method!(connection::CloseOk {}));
    let _ = wire.flush(deadline);
    // The server's own words may quote what it was sent.
    let host = &options.virtual_host;
    Err(match code {
        Refusal::FORBIDDEN => cannot_connect(address, "it refuses the user or the password"),
        Refusal::NOT_ALLOWED if text.contains("limit") => {
            outage("it has its maximum number of connections")
        }
        Refusal::NOT_ALLOWED if !text.contains("is down") => cannot_connect(
            address,
            format!(
                "the virtual host {host:?} does not exist, or the user has no permission for it. \
                 The DSN's path is the virtual host and nothing else"
            ),
        ),
        _ => outage(&format!("it closed the connection with the code {code}")),
    })
}

fn cannot_connect(address: &Address, problem: impl std::fmt::Display) -> Error {
    Error::backend(format!("Cannot connect to RabbitMQ at {address}: {problem}"))
}
