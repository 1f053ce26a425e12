//! One table: a few keys that the model follows, among others that only take room.

mod model;
mod scenarios;
mod version_1;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use rsipc_core::backend::Backend;
use rsipc_core::name::Name;
use rsipc_core::table::{Entry, Table, Version};
use rsipc_core::value::{Item, Number, ValueReader, ValueWriter};
use rsipc_core::{ErrorKind, Result};

use super::{Scenario, Subject, pattern, unless_wrong};
use crate::history::{Reply, Turn};
use crate::simulation::{self, TTL};

pub type Key = u8;

/// The one key that holds an integer. Those below it hold a list of one string.
pub const COUNTER: Key = 3;

const SIZE: u64 = *rsipc_core::size::LIMITS.start();

/// Stands for a string. Its last digit is the length in hundreds of bytes, roughly.
pub type Value = u32;

/// With whether they expire.
const OLD_ENTRIES: [(Key, Value, bool); 3] = [(0, 12, false), (1, 20, false), (2, 31, true)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// As the read cache does: a long value that has a known version is not read again.
    Get(Key),
    Set(Key, Value),
    SetTimed(Key, Value),
    Add(Key, Value),
    CompareAndSet(Key, Value, Value),
    Pull(Key),
    /// Marks an intent to change the key, and then clears the mark or leaves it to end.
    Intend(Key, bool),
    Increment,
    /// Gives the key a ttl, or takes it away.
    Touch(Key, bool),
    Scan,
    Count,
    Clear,
    Destroy,
    /// Raises the limit.
    Grow,
    /// Adds other keys with that many kilobytes, under a limit that is higher still.
    Ballast(u16),
    /// Adds other keys until the table is full, and overwrites one of them.
    Pack,
    /// Deletes all that `Crowd`, `Ballast` and `Pack` added.
    Unload,
    /// Overwrites another key until a step of upkeep has been due.
    Churn,
    /// Which sweeps, and finds dead writers.
    Stats,
    /// Adds that many other keys, with a ttl.
    Crowd(u16),
    /// Writes more than fits, evicting.
    Flood,
    /// Whether the count agrees with a scan.
    Tally,
    /// Deletes key by key, and then needs all the room there is.
    FillUp,
    Lapse,
    /// Comes first, and leaves a file of format version 1 with [`OLD_ENTRIES`].
    Inherit,
}

pub struct Keys {
    backend: Rc<Backend>,
    table: Option<Table>,
    folder: PathBuf,
    kept: Vec<(Version, Vec<u8>)>,
}

fn encode(value: Value, length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let text = [&value.to_le_bytes()[..], &pattern(value, length)].concat();
    let mut writer = ValueWriter::new(&mut bytes);
    writer.item(Item::List(1));
    writer.item(Item::String(&text));
    bytes
}

fn bytes_of(value: Value) -> Vec<u8> {
    encode(value, value as usize % 10 * 100 + 3)
}

fn decode(bytes: &[u8]) -> Result<Reply> {
    let mut reader = ValueReader::new(bytes)?;
    let first = reader.item()?;
    Ok(match if first == Item::List(1) { reader.item()? } else { first } {
        Item::Int(number) => Reply::Number(number),
        Item::String(&[a, b, c, d, ..]) => {
            let value = Value::from_le_bytes([a, b, c, d]);
            unless_wrong(bytes == bytes_of(value), "value", Reply::Number(value.into()))
        }
        other => Reply::Fault(format!("the value {other:?}")),
    })
}

impl Keys {
    fn open(&self, size: u64, evict: bool) -> Result<Table> {
        self.backend.table(Name::new(b"it")?, Some(size), evict)
    }

    fn flood(&self) -> Result<()> {
        let table = self.open(SIZE, true)?;
        let value = encode(0, table.stats()?.max_value_size as usize * 2 / 3);
        (0..4).try_for_each(|number| table.set(&[b'f', number], &value, None))
    }
}

fn get(table: &Table, key: Key, kept: &mut Vec<(Version, Vec<u8>)>) -> Result<Reply> {
    let (mut bytes, mut long) = (Vec::new(), None);
    if !table.peek(&[key], &mut bytes, &mut long)? {
        return Ok(Reply::Absent);
    }
    let Some(long) = long else { return decode(&bytes) };
    if let Some((_, bytes)) = kept.iter().find(|(version, _)| *version == long.version) {
        return decode(bytes);
    }
    if table.read_array(&long, &mut bytes) {
        kept.push((long.version, bytes.clone()));
    } else if !table.get(&[key], &mut bytes)? {
        return Ok(Reply::Absent);
    }
    decode(&bytes)
}

/// Each followed key, then its value.
fn scan(table: &Table) -> Result<Reply> {
    let mut entries = table.entries().collect::<Result<Vec<_>>>()?;
    entries.sort_by(|one, other| one.key.cmp(&other.key));
    let mut numbers = Vec::new();
    for Entry { key, value } in entries.iter().filter(|entry| entry.key.len() == 1) {
        match decode(value)? {
            Reply::Number(value) => numbers.extend([key[0].into(), value]),
            fault => return Ok(fault),
        }
    }
    let keys: BTreeSet<_> = entries.iter().map(|entry| &entry.key).collect();
    Ok(unless_wrong(keys.len() == entries.len(), "repeat of a key", Reply::Numbers(numbers)))
}

fn pack(table: &Table) -> Result<()> {
    let set = |number: u8| table.set(&[b'p', b'p', number], &[number; 2000], None);
    match (0..=u8::MAX).try_for_each(set) {
        Err(error) if error.kind() == ErrorKind::Full => set(0),
        outcome => outcome,
    }
}

fn fill_up(table: &Table) -> Result<Reply> {
    table.keys(b"")?.try_for_each(|key| table.delete(&key?).map(drop))?;
    let stats = table.stats()?;
    let largest = |key: u8| vec![key + 1; stats.max_value_size as usize];
    let mut is_right = (stats.entries, stats.used) == (0, Some(0));
    (0..2).try_for_each(|key| table.set(&[key; Table::MAX_KEY], &largest(key), None))?;
    for key in 0..2 {
        let mut value = Vec::new();
        is_right &= table.pull(&[key; Table::MAX_KEY], &mut value)? && value == largest(key);
    }
    Ok(unless_wrong(is_right, "account of room", Reply::Done))
}

impl Subject for Keys {
    const NAME: &str = "table";
    type Op = Op;
    type State = model::State;

    fn new(backend: Rc<Backend>) -> Self {
        Self { backend, table: None, folder: PathBuf::new(), kept: Vec::new() }
    }

    fn in_folder(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    fn perform(&mut self, op: &Op) -> Result<Reply> {
        if *op == Op::Lapse {
            simulation::lapse();
            return Ok(Reply::Done);
        }
        if *op == Op::Inherit {
            let expiry = |expires| {
                if expires { simulation::now() + TTL.as_nanos() as u64 } else { u64::MAX }
            };
            let entries =
                OLD_ENTRIES.map(|(key, value, expires)| (key, bytes_of(value), expiry(expires)));
            version_1::write(&self.folder, &entries);
            return Ok(Reply::Done);
        }
        if self.table.is_none() {
            self.table = Some(self.open(SIZE, false)?);
        }
        let table = self.table.as_ref().expect("it was just opened");
        let (done, mut bytes) = (|()| Reply::Done, Vec::new());
        match *op {
            Op::Get(key) => get(table, key, &mut self.kept),
            Op::Pull(key) if table.pull(&[key], &mut bytes)? => decode(&bytes),
            Op::Pull(_) => Ok(Reply::Absent),
            Op::Intend(key, clears) => {
                let key = [key];
                let intent = table.intent(&key);
                intent.mark(Duration::from_millis(5));
                if !clears {
                    std::mem::forget(intent);
                }
                Ok(Reply::Done)
            }
            Op::Set(key, value) => table.set(&[key], &bytes_of(value), None).map(done),
            Op::SetTimed(key, value) => table.set(&[key], &bytes_of(value), Some(TTL)).map(done),
            Op::Add(key, value) => table.add(&[key], &bytes_of(value), None).map(Reply::Flag),
            Op::CompareAndSet(key, old, new) => table
                .compare_and_set(&[key], |found| Ok(found == bytes_of(old)), &bytes_of(new))
                .map(Reply::Flag),
            Op::Increment => Ok(match table.increment(&[COUNTER], Number::Int(1), None, None)? {
                Number::Int(sum) => Reply::Number(sum),
                Number::Float(sum) => Reply::Fault(format!("the sum {sum}")),
            }),
            Op::Touch(key, expires) => table.touch(&[key], expires.then_some(TTL)).map(Reply::Flag),
            Op::Scan => scan(table),
            Op::Count => Ok(Reply::Number(table.count()? as i64)),
            Op::Clear => table.clear(b"").map(done),
            Op::Destroy => table.destroy().map(done),
            Op::Grow => self.open(SIZE * 4, false).map(|_| Reply::Done),
            Op::Crowd(count) => {
                let (keys, value) = (Vec::from_iter((0..count).map(u16::to_le_bytes)), bytes_of(0));
                let entries = Vec::from_iter(keys.iter().map(|key| (&key[..], &value[..])));
                table.set_many(&entries, Some(TTL)).map(done)
            }
            Op::Ballast(kilobytes) => {
                let table = self.open(SIZE * 80, false)?;
                let half = vec![0; usize::from(kilobytes) << 9];
                let set = |key| table.set(format!("{key}{kilobytes}").as_bytes(), &half, None);
                ["b", "B"].into_iter().try_for_each(set).map(done)
            }
            Op::Churn => (0..=256).try_for_each(|_| table.set(b"churn", b"", None)).map(done),
            Op::Pack => pack(table).map(done),
            Op::Unload => table
                .keys(b"")?
                .filter(|key| !key.as_ref().is_ok_and(|key| key.len() == 1))
                .try_for_each(|key| table.delete(&key?).map(drop))
                .map(done),
            Op::Stats => table.stats().map(|_| Reply::Done),
            Op::Flood => self.flood().map(done),
            Op::Tally => Ok(Reply::Flag(table.count()? == table.entries().count() as u64)),
            Op::FillUp => fill_up(table),
            Op::Lapse | Op::Inherit => unreachable!("it needs no table"),
        }
    }

    fn outcomes(state: &Self::State, turn: &Turn<Op>) -> Vec<(Reply, Self::State)> {
        state.outcomes(turn)
    }

    fn scenarios() -> Vec<Scenario<Op>> {
        scenarios::all()
    }

    fn random_op(chance: &mut Rng) -> Op {
        let key = chance.u8(..COUNTER);
        match chance.u8(..24) {
            0..3 => Op::SetTimed(key, chance.u32(..1000)),
            3 => Op::Touch(key, chance.bool()),
            4 => Op::Scan,
            5 => Op::Count,
            6 => [Op::Clear, Op::Destroy][chance.usize(..2)],
            7 => Op::Grow,
            8 => Op::Crowd(chance.u16(..12)),
            9 | 10 => Op::Lapse,
            _ => Self::errand(chance)[0],
        }
    }

    fn errand(chance: &mut Rng) -> Vec<Op> {
        let (key, value) = (chance.u8(..COUNTER), chance.u32(..1000));
        match chance.u8(..10) {
            0..3 => vec![Op::Get(chance.u8(..=COUNTER))],
            3 | 4 => vec![Op::Set(key, value)],
            5 => vec![Op::Add(key, value), Op::CompareAndSet(key, value, value + 1)],
            6 => vec![Op::Pull(key)],
            _ => vec![Op::Increment],
        }
    }

    fn epilogue() -> Vec<Op> {
        vec![Op::Increment, Op::Scan, Op::Count]
    }

    fn review() -> Vec<Op> {
        vec![Op::Count, Op::Scan, Op::Increment, Op::Tally]
    }

    fn audit() -> Vec<Op> {
        let mut ops = Vec::from_iter((0..=COUNTER).map(Op::Get));
        ops.extend([Op::Lapse, Op::Tally, Op::Scan, Op::FillUp]);
        ops
    }
}
