//! A message's properties, as the bytes that they are.
//!
//! `amq-protocol` refuses a whole frame for one short string that is not UTF-8, such as a binary
//! `correlation_id`. RabbitMQ passes those on, so one message would stop every worker.

use amq_protocol::types::generation::gen_field_table;
use amq_protocol::types::parsing::parse_field_table;
use amq_protocol::types::{AMQPValue, FieldTable};

const FIELDS: usize = 14;

/// Positions in the specification's list of properties.
#[derive(Clone, Copy)]
pub enum Field {
    ContentType = 0,
    DeliveryMode = 3,
    Priority = 4,
    Expiration = 7,
    MessageId = 8,
    UserId = 11,
}

const HEADERS: usize = 2;

/// `None` for a short string, which starts with its length.
fn fixed_length(position: usize) -> Option<usize> {
    match position {
        3 | 4 => Some(1),
        9 => Some(8),
        _ => None,
    }
}

fn flag(position: usize) -> u16 {
    0x8000 >> position
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties {
    fields: [Option<Vec<u8>>; FIELDS],
    /// Empty if the table cannot be read.
    pub headers: FieldTable,
}

impl Properties {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (flags, mut rest) = bytes.split_first_chunk()?;
        let mut properties = Self::default();
        for position in (0..FIELDS).filter(|&at| u16::from_be_bytes(*flags) & flag(at) != 0) {
            if position == HEADERS {
                let length = u32::from_be_bytes(*rest.first_chunk()?) as usize;
                let table = rest.split_off(..length.checked_add(4)?)?;
                properties.headers = parse_field_table(table).map(|it| it.1).unwrap_or_default();
                continue;
            }
            let length = fixed_length(position).or_else(|| Some(*rest.split_off_first()? as _))?;
            properties.fields[position] = Some(rest.split_off(..length)?.to_vec());
        }
        rest.is_empty().then_some(properties)
    }

    /// `None` if the headers cannot be encoded.
    pub fn encode(&self) -> Option<Vec<u8>> {
        let (mut flags, mut bytes) = (flag(HEADERS), vec![0; 2]);
        for (position, field) in self.fields.iter().enumerate() {
            if position == HEADERS {
                bytes = gen_field_table(&self.headers)(bytes.into()).ok()?.write;
            } else if let Some(field) = field {
                flags |= flag(position);
                if fixed_length(position).is_none() {
                    bytes.push(field.len().try_into().ok()?);
                }
                bytes.extend(field);
            }
        }
        bytes[..2].copy_from_slice(&flags.to_be_bytes());
        Some(bytes)
    }

    pub fn get(&self, field: Field) -> Option<&[u8]> {
        self.fields[field as usize].as_deref()
    }

    pub fn set(&mut self, field: Field, value: &[u8]) {
        self.fields[field as usize] = Some(value.to_vec());
    }

    pub fn remove(&mut self, field: Field) {
        self.fields[field as usize] = None;
    }
}

/// The crate reads more than it writes, such as a name with a NUL byte.
pub fn can_encode(table: &FieldTable) -> bool {
    gen_field_table(table)(Vec::new().into()).is_ok()
}

pub fn table<'a>(entries: impl IntoIterator<Item = (&'a str, AMQPValue)>) -> FieldTable {
    let entries = entries.into_iter().map(|(name, value)| (name.into(), value));
    std::collections::BTreeMap::from_iter(entries).into()
}

pub fn text(text: impl Into<Vec<u8>>) -> AMQPValue {
    AMQPValue::LongString(text.into().into())
}
