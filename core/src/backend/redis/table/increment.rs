//! Adding on the server, in one round trip. What the script declines is left to the common code.

use std::time::Duration;

use crate::Result;
use crate::backend::redis::client::{Call, Script, millis};
use crate::backend::redis::handle::Redis;
use crate::value::{self, ArrayKey, Item, Number, ValueReader, ValueWriter};

static INCREMENT: Script =
    Script::new(concat!(include_str!("increment_fast.lua"), include_str!("increment.lua")));

/// `None` when nothing was changed.
pub fn on_server(
    redis: &Redis,
    key: &[u8],
    by: Number,
    field: Option<&[u8]>,
    ttl: Option<Duration>,
) -> Result<Option<Number>> {
    let mut created = Vec::new();
    let first_sum = value::add(None, field, by, &mut created)?;
    if created.len() > value::MAX_SIZE {
        return Ok(None);
    }
    let (script, ttl) = (Call::script(&INCREMENT, &[key]), ttl.map_or(0, millis));
    let call = match field {
        None => script.arg(created).arg(ttl),
        Some(field) => {
            let mut amount = Vec::new();
            ValueWriter::new(&mut amount).item(first_sum.into());
            script.arg(amount).arg(ttl).arg(encode_field(field)).arg(created).arg(value::MAX_SIZE)
        }
    };
    let Some(sum) = redis.call::<Option<Vec<u8>>>(&call)? else { return Ok(None) };
    match ValueReader::new(&sum)?.item()? {
        Item::Int(sum) => Ok(Some(Number::Int(sum))),
        Item::Float(sum) => Ok(Some(Number::Float(sum))),
        _ => Err(value::damaged("a sum is not a number")),
    }
}

/// The bytes that the key has inside a map.
fn encode_field(field: &[u8]) -> Vec<u8> {
    let mut map = Vec::new();
    let mut writer = ValueWriter::new(&mut map);
    writer.item(Item::Map(1));
    let start = writer.position();
    writer.key(ArrayKey::of(field));
    map.split_off(start)
}
