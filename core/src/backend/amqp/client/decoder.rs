//! Cuts the broker's bytes into frames, and joins the frames of each message.

use std::collections::HashMap;

use amq_protocol::frame::{FRAME_HEADER_SIZE, FRAME_OVERHEAD};
use amq_protocol::protocol::constants::{
    FRAME_BODY, FRAME_END, FRAME_HEADER, FRAME_HEARTBEAT, FRAME_METHOD,
};
use amq_protocol::protocol::{AMQPClass, parse_class};

use super::properties::Properties;

/// More than is ever agreed on: RabbitMQ passes on properties in a frame as large as their publisher's.
const LARGEST_FRAME: usize = 1 << 20;
/// The most that RabbitMQ can be set to accept.
const LARGEST_BODY: u64 = 512 << 20;

/// Completes "it sent …".
pub type Damage = &'static str;

const DAMAGED: Damage = "a damaged frame";

#[derive(Debug)]
pub enum Incoming {
    Method(AMQPClass),
    /// The answer to `basic.get`.
    Fetched(Message),
    /// To a consumer.
    Delivered(Message),
    /// A publish that reached no queue.
    Returned,
    /// Of the channel, or on channel 0 of the connection.
    Close(Refusal),
}

#[derive(Debug, Default)]
pub struct Message {
    pub tag: u64,
    pub is_redelivered: bool,
    pub properties: Properties,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: u16,
    pub text: String,
}

impl Refusal {
    pub const FORBIDDEN: u16 = 403;
    pub const NOT_FOUND: u16 = 404;
    pub const LOCKED: u16 = 405;
    pub const NOT_ALLOWED: u16 = 530;
}

struct Unfinished {
    finish: fn(Message) -> Incoming,
    message: Message,
    /// `None` until its header has come.
    size: Option<usize>,
}

#[derive(Default)]
pub struct Decoder {
    input: Vec<u8>,
    /// Bytes of `input` that are decoded.
    used: usize,
    unfinished: HashMap<u16, Unfinished>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.input.drain(..std::mem::take(&mut self.used));
        self.input.extend(bytes);
    }

    /// With its channel. `None` when more bytes are needed.
    pub fn next(&mut self) -> Result<Option<(u16, Incoming)>, Damage> {
        while let Some(&[kind, high, low, ref size @ ..]) =
            self.input[self.used..].first_chunk::<FRAME_HEADER_SIZE>()
        {
            if ![FRAME_METHOD, FRAME_HEADER, FRAME_BODY, FRAME_HEARTBEAT].contains(&kind) {
                return Err("something that is not AMQP 0-9-1");
            }
            let (channel, size) = (u16::from_be_bytes([high, low]), u32::from_be_bytes(*size));
            if size as usize > LARGEST_FRAME {
                return Err("an oversized frame");
            }
            let Some(frame) = self.input[self.used..].get(..size as usize + FRAME_OVERHEAD) else {
                break;
            };
            self.used += frame.len();
            let payload = frame[FRAME_HEADER_SIZE..].strip_suffix(&[FRAME_END]).ok_or(DAMAGED)?;
            if let Some(incoming) = decode(&mut self.unfinished, channel, kind, payload)? {
                return Ok(Some((channel, incoming)));
            }
        }
        Ok(None)
    }
}

fn decode(
    unfinished: &mut HashMap<u16, Unfinished>,
    channel: u16,
    kind: u8,
    payload: &[u8],
) -> Result<Option<Incoming>, Damage> {
    let (size, message) = match (kind, unfinished.get_mut(&channel)) {
        (FRAME_HEARTBEAT, _) => return Ok(None),
        (FRAME_METHOD, None) => match decode_method(payload).ok_or(DAMAGED)? {
            Decoded::Whole(incoming) => return Ok(Some(incoming)),
            Decoded::Begun(begun) => return Ok(unfinished.insert(channel, begun).and(None)),
        },
        (FRAME_HEADER, Some(Unfinished { size: size @ None, message, .. })) => {
            let (&[_, _, _, _, ref length @ ..], properties) =
                payload.split_first_chunk::<12>().ok_or(DAMAGED)?;
            let length = u64::from_be_bytes(*length);
            if length > LARGEST_BODY {
                return Err("an oversized message");
            }
            message.properties = Properties::parse(properties).ok_or(DAMAGED)?;
            (*size.insert(length as usize), message)
        }
        (FRAME_BODY, Some(Unfinished { size: Some(size), message, .. }))
            if message.body.len() + payload.len() <= *size =>
        {
            message.body.extend(payload);
            (*size, message)
        }
        _ => return Err("a frame out of turn"),
    };
    if message.body.len() < size {
        return Ok(None);
    }
    Ok(unfinished.remove(&channel).map(|whole| (whole.finish)(whole.message)))
}

#[allow(clippy::large_enum_variant, reason = "it is taken apart at once")]
enum Decoded {
    Whole(Incoming),
    Begun(Unfinished),
}

/// The first four are read here because they repeat other programs' bytes, which need not be UTF-8.
fn decode_method(payload: &[u8]) -> Option<Decoded> {
    let begin = |finish, fields: &[u8]| {
        let (tag, rest) = fields.split_first_chunk()?;
        let (tag, is_redelivered) = (u64::from_be_bytes(*tag), rest.first()? & 1 != 0);
        let message = Message { tag, is_redelivered, ..Message::default() };
        Some(Decoded::Begun(Unfinished { finish, message, size: None }))
    };
    match *payload {
        // basic.return, basic.deliver and basic.get-ok
        [0, 60, 0, 50, ..] => begin(|_| Incoming::Returned, &[0; 9]),
        [0, 60, 0, 60, length, ref rest @ ..] => {
            begin(Incoming::Delivered, rest.get(length.into()..)?)
        }
        [0, 60, 0, 71, ref rest @ ..] => begin(Incoming::Fetched, rest),
        // connection.close and channel.close
        [0, 10, 0, 50, high, low, length, ref rest @ ..]
        | [0, 20, 0, 40, high, low, length, ref rest @ ..] => {
            let text = String::from_utf8_lossy(rest.get(..length.into())?).into_owned();
            let code = u16::from_be_bytes([high, low]);
            Some(Decoded::Whole(Incoming::Close(Refusal { code, text })))
        }
        _ => Some(Decoded::Whole(Incoming::Method(parse_class(payload).ok()?.1))),
    }
}
