//! A job's id, terms and attempts, in the properties of its message. What cannot be read is absent.

use amq_protocol::types::{AMQPValue, FieldTable};

use super::client::{Field, Properties, can_encode, table, text};
use crate::broker::{Attempts, PayloadFormat};
use crate::queue::{Backoff, JobId, NewJob, cut_to};

const ATTEMPTS: &str = "rsipc-attempts";
const LOSSES: &str = "rsipc-losses";
const MAX_ATTEMPTS: &str = "rsipc-max-attempts";
const BACKOFF: &str = "rsipc-backoff";
const ERROR: &str = "rsipc-error";
const STAMP: &str = "rsipc-start";
const EXCUSES: &str = "rsipc-restarts";
/// Followed by a delay queue's label.
pub const AFTER: &str = "rsipc-after-";

/// Ten years, in microseconds. A longer one would be refused only when the job has thrown.
const LONGEST_BACKOFF: u64 = 315_360_000_000_000;
const PERSISTENT: u8 = 2;

pub fn new(job: &NewJob, format: PayloadFormat) -> Properties {
    let mut properties = Properties::default();
    properties.set(Field::ContentType, format.content_type().as_bytes());
    properties.set(Field::DeliveryMode, &[PERSISTENT]);
    properties.set(Field::MessageId, job.id.as_bytes());
    properties.headers = table([(MAX_ATTEMPTS, number(job.max_attempts.unwrap_or(0)))]);
    if let (delays @ [_, ..], _) = job.backoff.as_bytes().as_chunks() {
        let delays = delays.iter().map(|&micros| number(i64::from_le_bytes(micros)));
        let delays = AMQPValue::FieldArray(Vec::from_iter(delays).into());
        properties.headers.insert(BACKOFF.into(), delays);
    }
    properties
}

pub fn persistent() -> Properties {
    let mut properties = Properties::default();
    properties.set(Field::DeliveryMode, &[PERSISTENT]);
    properties
}

/// For the message that takes the place of one that was delivered.
pub fn copy(original: &Properties, id: &JobId, attempts: Attempts) -> Properties {
    let mut copy = original.clone();
    let kept = original.headers.into_iter().filter(|(name, _)| !is_spent(name.as_str()));
    let kept = kept.map(|(name, value)| (name.as_str(), value.clone()));
    copy.headers = table(kept.filter(|header| can_encode(&table([header.clone()]))));
    copy.headers.insert(ATTEMPTS.into(), number(attempts.made));
    copy.headers.insert(LOSSES.into(), number(attempts.losses));
    copy.set(Field::MessageId, id.as_bytes());
    copy.set(Field::DeliveryMode, &[PERSISTENT]);
    // The broker would refuse another user's name, and drop the copy when it expires.
    copy.remove(Field::UserId);
    copy.remove(Field::Expiration);
    copy
}

/// Headers about one journey. The broker would send a copy to each queue in `CC` again, and drop one
/// that returns to a queue in `x-death`.
fn is_spent(header: &str) -> bool {
    ["CC", "BCC", "x-death", "x-delivery-count", "x-acquired-count", ERROR, STAMP].contains(&header)
        || ["x-first-death-", "x-last-death-", AFTER].iter().any(|it| header.starts_with(it))
}

pub fn set_error(properties: &mut Properties, error: &[u8]) {
    properties.headers.insert(ERROR.into(), text(error));
}

pub fn set_stamp(properties: &mut Properties, stamp: u32) {
    properties.headers.insert(STAMP.into(), number(stamp));
}

pub fn set_excuses(properties: &mut Properties, excuses: u32) {
    properties.headers.insert(EXCUSES.into(), number(excuses));
}

pub fn stamp_and_excuses(properties: &Properties) -> (Option<u32>, u32) {
    (count_in(&properties.headers, STAMP), count_in(&properties.headers, EXCUSES).unwrap_or(0))
}

/// Properties must fit in one frame. The error gives way first, and then other programs' headers.
pub fn encode_within(room: usize, properties: &Properties) -> Option<Vec<u8>> {
    let encode = |properties: &Properties| properties.encode().filter(|it| it.len() <= room);
    encode(properties).or_else(|| {
        let mut smaller = properties.clone();
        if let Some(error) = error(properties) {
            set_error(&mut smaller, &cut_to(room / 4, &error));
        }
        encode(&smaller).or_else(|| {
            let ours = smaller.headers.into_iter().filter(|it| it.0.as_str().starts_with("rsipc-"));
            smaller.headers = table(ours.map(|(name, value)| (name.as_str(), value.clone())));
            encode(&smaller)
        })
    })
}

pub fn id(properties: &Properties) -> Option<JobId> {
    JobId::new(properties.get(Field::MessageId)?).ok()
}

pub fn error(properties: &Properties) -> Option<Vec<u8>> {
    Some(properties.headers.inner().get(ERROR)?.as_long_string()?.as_bytes().to_vec())
}

/// With the delivery of this message. `most` is for one that names no limit.
pub fn attempts(properties: &Properties, most: Option<u32>) -> Attempts {
    let count = |name| count_in(&properties.headers, name);
    Attempts {
        made: count(ATTEMPTS).unwrap_or(0).saturating_add(1),
        losses: count(LOSSES).unwrap_or(0),
        most: count(MAX_ATTEMPTS).map_or(most, |own| (own > 0).then_some(own)),
    }
}

/// `None` for a message that brings no terms of its own.
pub fn backoff(properties: &Properties) -> Option<Backoff> {
    let listed = || {
        let delays = properties.headers.inner().get(BACKOFF)?.as_array()?.into_iter();
        let delays = delays
            .take(Backoff::MAX_DELAYS)
            .map(|it| Some(whole(it)?.min(LONGEST_BACKOFF).to_le_bytes()));
        Some(Backoff::from_bytes(delays.collect::<Option<Vec<_>>>()?.concat()))
    };
    listed().or_else(|| count_in(&properties.headers, MAX_ATTEMPTS).map(|_| Backoff::default()))
}

fn count_in(headers: &FieldTable, name: &str) -> Option<u32> {
    whole(headers.inner().get(name)?)?.try_into().ok()
}

/// Each client picks its own type for a number.
fn whole(value: &AMQPValue) -> Option<u64> {
    match *value {
        AMQPValue::ShortShortInt(number) => number.try_into().ok(),
        AMQPValue::ShortShortUInt(number) => Some(number.into()),
        AMQPValue::ShortInt(number) => number.try_into().ok(),
        AMQPValue::ShortUInt(number) => Some(number.into()),
        AMQPValue::LongInt(number) => number.try_into().ok(),
        AMQPValue::LongUInt(number) => Some(number.into()),
        AMQPValue::LongLongInt(number) => number.try_into().ok(),
        _ => None,
    }
}

/// Clients disagree on the signs of 64-bit types, so it takes one only where it must.
pub fn number(value: impl Into<i64>) -> AMQPValue {
    let value = value.into();
    i32::try_from(value).map_or(AMQPValue::LongLongInt(value), AMQPValue::LongInt)
}
