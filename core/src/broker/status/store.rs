//! One queue's table of records. Each change is one compare-and-set.

use std::rc::Rc;
use std::time::Duration;

use super::encoding::{decode, encode};
use super::record::Record;
use crate::error::Defect;
use crate::name::Name;
use crate::os::clock::wall_micros;
use crate::queue::JobState;
use crate::table::{Expiry, RawTable, TableProvider, TableSpec};
use crate::{Error, ErrorKind, Result, time};

const PREFIX: &[u8] = b"rsipc-status:";

pub struct Store(Rc<dyn RawTable>);

impl Store {
    pub fn open(tables: Rc<dyn TableProvider>, queue: &Name) -> Result<Self> {
        let name = Name::new(&[PREFIX, queue.as_bytes()].concat())
            .or_else(|_| Name::new(&[PREFIX, hex::encode(queue.digest()).as_bytes()].concat()))?;
        tables.raw_table(TableSpec { name, size: None, evict: false }).map(Self).map_err(blame)
    }

    pub fn read(&self, key: &[u8]) -> Result<Record> {
        self.load(key).map(|(record, _)| record)
    }

    /// Calls `change` again for as long as other writes come between.
    pub fn update<T>(&self, key: &[u8], change: impl FnMut(&mut Record) -> T) -> Result<T> {
        self.change(key, change, false)
    }

    /// For a worker, which a full table must not stop: only workers make room in it. The record gives
    /// up its own room first, and is lost if that is not enough.
    pub fn update_even_if_full<T>(
        &self,
        key: &[u8],
        change: impl FnMut(&mut Record) -> T,
    ) -> Result<T> {
        self.change(key, change, true)
    }

    fn change<T>(
        &self,
        key: &[u8],
        mut change: impl FnMut(&mut Record) -> T,
        must: bool,
    ) -> Result<T> {
        loop {
            let (mut record, stored) = self.load(key)?;
            let outcome = change(&mut record);
            let written = match self.replace(key, stored.as_deref(), &record) {
                Err(error) if must && error.kind() == ErrorKind::Full => {
                    stored.map_or(Ok(true), |stored| self.squeeze(key, &stored, &record))
                }
                written => written,
            };
            if written.map_err(blame)? {
                return Ok(outcome);
            }
        }
    }

    fn squeeze(&self, key: &[u8], stored: &[u8], record: &Record) -> Result<bool> {
        // A count of strays is not worth the risk.
        if decode(stored).is_ok_and(|old| old.job == record.job) {
            return Ok(true);
        }
        if !self.0.delete_if_equal(key, stored)? {
            return Ok(false);
        }
        match self.replace(key, None, record) {
            Err(error) if error.kind() == ErrorKind::Full => Ok(true),
            written => written,
        }
    }

    pub fn clear(&self) -> Result<()> {
        self.0.clear().map_err(blame)
    }

    pub fn destroy(&self) -> Result<()> {
        self.0.destroy().map_err(blame)
    }

    fn load(&self, key: &[u8]) -> Result<(Record, Option<Vec<u8>>)> {
        let mut stored = Vec::new();
        if !self.0.get(key, &mut stored).map_err(blame)? {
            return Ok((Record::new(), None));
        }
        let mut record = match decode(&stored) {
            Err(error) if error.defect() == Some(Defect::Newer) => return Err(error),
            // As if it were lost, or its job would stop every worker that takes it.
            decoded => decoded.unwrap_or_else(|_| Record::new()),
        };
        record.job.take_if(|job| job.state == JobState::Done && job.is_past_its_time());
        Ok((record, Some(stored)))
    }

    fn replace(&self, key: &[u8], stored: Option<&[u8]>, record: &Record) -> Result<bool> {
        let left = |end: u64| Duration::from_micros(end.saturating_sub(wall_micros()));
        let ttl = record.expiry().map(|end| left(end).min(time::LONGEST));
        if ttl == Some(Duration::ZERO) {
            return stored.map_or(Ok(true), |stored| self.0.delete_if_equal(key, stored));
        }
        let bytes = encode(record);
        Ok(stored == Some(&bytes) || self.0.replace(key, stored, &bytes, Expiry::Restart(ttl))?)
    }
}

/// Says which of the two back ends it was.
pub fn blame(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Invalid(_) | ErrorKind::Interrupted => error,
        ErrorKind::Full => error.reworded(|_| {
            "The back end that status= names is full. Raise its max_size or maxmemory, shorten $keep, \
             or run more workers"
                .to_owned()
        }),
        _ => error.reworded(|message| format!("In the back end that status= names: {message}")),
    }
}
