//! Tables: immutable entries in the storage layer's heap, found through its lock-free index.
//!
//! A write builds a new entry and commits by swapping it into the index ([`writer`]). A read copies,
//! then confirms that the entry's memory was not reused meanwhile. Neither takes a latch, so a process
//! that is stopped holds up nobody, unless it has the last of the room or an [`intent`] mark. Clearing
//! replaces the whole file.

mod collector;
mod entry;
mod file;
mod handle;
mod intent;
mod quick;
mod scan;
mod version_1;
mod writer;

use std::mem::MaybeUninit;
use std::rc::Rc;
use std::time::Duration;

use self::entry::expiry_after;
pub use self::file::TableFile;
use self::file::empty_stats;
pub use self::handle::{IfMissing, Role, ShmTable, TABLE};
use self::scan::KeyScan;
use super::segment::Segment;
use super::storage::{BlobCursor, Limit, NEVER};
use super::survey::Survey;
use crate::Result;
use crate::inventory::TableReport;
use crate::os::clock::Moment;
use crate::table::{
    Entries, Entry, Expiry, KeyExpiry, Keys, Lifetime, LongValue, RawTable, ReadModifyWrite,
    TableAdmin, TableStats,
};
use crate::value::{self, Number};

impl RawTable for ShmTable {
    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        if let Some(is_found) = self.quickly(|file| quick::get(file, key, value, None)) {
            return Ok(is_found);
        }
        Ok(self.look_up(key, true, |entry| entry.read_value(value))?.is_some())
    }

    fn has_versions(&self) -> bool {
        true
    }

    fn peek(&self, key: &[u8], value: &mut Vec<u8>, long: &mut Option<LongValue>) -> Result<bool> {
        if let Some(is_found) = self.quickly(|file| quick::get(file, key, value, Some(long))) {
            return Ok(is_found);
        }
        let found = self.look_up(key, true, |entry| match entry.long_value(value)? {
            None => entry.read_value(value).map(|()| None),
            long => Ok(long),
        })?;
        *long = found.flatten();
        Ok(found.is_some())
    }

    fn read_string(&self, string: &LongValue, text: &mut [MaybeUninit<u8>]) -> bool {
        self.in_last_file(|file| entry::read_long(&file.heap, string, |cursor| cursor.fill(text)))
    }

    fn read_array(&self, array: &LongValue, value: &mut Vec<u8>) -> bool {
        let copy = |cursor: &mut BlobCursor<'_>| cursor.read(array.length, value);
        self.in_last_file(|file| entry::read_long(&file.heap, array, copy))
    }

    fn set(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        let expiry = expiry_after(ttl);
        if self.quickly(|file| quick::set(file, key, value, expiry)).is_some() {
            return Ok(());
        }
        let outcome = self.write(IfMissing::Create, key, value.len(), |writer, key| {
            writer.set(key, value, expiry, None)
        });
        outcome.map(drop)
    }

    /// A table that is too full for all of them gets none.
    fn set_many(&self, entries: &[(&[u8], &[u8])], ttl: Option<Duration>) -> Result<()> {
        let Some(longest) = entries.iter().map(|(_, value)| value.len()).max() else {
            return Ok(());
        };
        if self.evicts() {
            self.check_length(longest, self.present_limit()?)?;
            return entries.iter().try_for_each(|(key, value)| self.set(key, value, ttl));
        }
        self.hint(|file| {
            entries.iter().for_each(|(key, _)| intent::yield_to_mark(file, file.heap.hash(key)));
        });
        let mut left = entries;
        let outcome = self.write(IfMissing::Create, b"", longest, |writer, _| {
            let expiry = expiry_after(ttl);
            // The file has grown half-way, and the rest must not be refused.
            if left.len() < entries.len() {
                writer.commit_to_writes();
            }
            for built in writer.build_all(left, expiry)? {
                let (key, value) = left[0];
                writer.set(writer.hashed(key), value, expiry, built)?;
                left = &left[1..];
            }
            Ok(())
        });
        outcome.map(drop)
    }

    fn delete(&self, key: &[u8]) -> Result<bool> {
        self.remove_if(key, |_| Ok(true))
    }
}

impl ReadModifyWrite for ShmTable {
    fn replace(
        &self,
        key: &[u8],
        expected: Option<&[u8]>,
        value: &[u8],
        expiry: Expiry,
    ) -> Result<bool> {
        let if_missing = if expected.is_none() { IfMissing::Create } else { IfMissing::Skip };
        let is_stored = self.write(if_missing, key, value.len(), |writer, key| {
            writer.retry(|writer| {
                let current = writer.look_up(key, |entry| match expected {
                    Some(expected) => entry.has_value(expected),
                    None => Ok(false),
                })?;
                let kept = match (current.live, expected) {
                    (None, None) => NEVER,
                    (Some((expiry, true)), _) => expiry,
                    _ => return Ok(Some(false)),
                };
                let expiry = match expiry {
                    Expiry::Keep => kept,
                    Expiry::Restart(ttl) => expiry_after(ttl),
                };
                Ok(writer.put(&current, key, value, expiry)?.then_some(true))
            })
        });
        Ok(is_stored? == Some(true))
    }

    fn mark_intent(&self, key: &[u8], span: Duration) {
        self.hint(|file| intent::mark(file, file.heap.hash(key), span));
    }

    fn clear_intent(&self, key: &[u8]) {
        self.hint(|file| intent::clear(file, file.heap.hash(key)));
    }

    fn delete_if_equal(&self, key: &[u8], expected: &[u8]) -> Result<bool> {
        self.remove_if(key, |entry| entry.has_value(expected))
    }

    fn pull(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        self.remove_if(key, |entry| entry.read_value(value).map(|()| true))
    }

    fn increment(
        &self,
        key: &[u8],
        by: Number,
        field: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Result<Number> {
        let [mut old, mut new] = self.scratch.take();
        let sum = self.write(IfMissing::Create, key, 0, |writer, key| {
            writer.retry(|writer| {
                let current = writer.look_up(key, |entry| entry.read_value(&mut old))?;
                let sum = value::add(current.live.map(|_| &old[..]), field, by, &mut new)?;
                self.check_length(new.len(), writer.limit())?;
                let expiry = current.live.map_or_else(|| expiry_after(ttl), |(expiry, ())| expiry);
                Ok(writer.put(&current, key, &new, expiry)?.then_some(sum))
            })
        });
        self.scratch.set([old, new]);
        Ok(sum?.expect("the table is created if it is missing"))
    }
}

impl KeyExpiry for ShmTable {
    fn lifetime(&self, key: &[u8]) -> Result<Option<Lifetime>> {
        Ok(self.look_up(key, false, |entry| Ok(entry.expiry))?.and_then(|expiry| match expiry {
            NEVER => Some(Lifetime::Endless),
            _ => Some(Moment(expiry).since(Moment::now()))
                .filter(|left| !left.is_zero())
                .map(Lifetime::Left),
        }))
    }

    /// Entries never change, so this writes a copy, for which even a full table has room.
    fn touch(&self, key: &[u8], ttl: Option<Duration>) -> Result<bool> {
        let mut value = Vec::new();
        let is_touched = self.write(IfMissing::Skip, key, 0, |writer, key| {
            writer.commit_to_writes();
            writer.retry(|writer| {
                let current = writer.look_up(key, |entry| entry.read_value(&mut value))?;
                if current.live.is_none() {
                    return Ok(Some(false));
                }
                Ok(writer.put(&current, key, &value, expiry_after(ttl))?.then_some(true))
            })
        });
        Ok(is_touched? == Some(true))
    }
}

impl TableAdmin for ShmTable {
    fn clear(&self) -> Result<()> {
        self.remove_file()
    }

    fn clear_prefix(self: Rc<Self>, prefix: &[u8]) -> Result<()> {
        self.clone().keys(prefix).try_for_each(|key| self.delete(&key?).map(drop))
    }

    fn count(&self) -> Result<u64> {
        Ok(self.read(|file| file.count())?.map_or(0, |(entries, _)| entries))
    }

    fn keys(self: Rc<Self>, prefix: &[u8]) -> Keys {
        Box::new(KeyScan::new(self, prefix))
    }

    fn entries(self: Rc<Self>) -> Entries {
        Box::new(KeyScan::new(self.clone(), b"").filter_map(move |key| {
            let entry = key.and_then(|key| {
                let mut value = Vec::new();
                let found = self.look_up(&key, false, |entry| entry.read_value(&mut value))?;
                Ok(found.map(|()| Entry { key, value }))
            });
            entry.transpose()
        }))
    }

    fn stats(&self) -> Result<TableStats> {
        let limit = self.present_limit()?;
        let size = self.write(IfMissing::Skip, b"", 0, |writer, _| {
            writer.storage().tidy()?;
            Ok(writer.storage().heap().segment.allocated_bytes()?)
        })?;
        let stats = self.read(|file| {
            file.flush_reads();
            file.stats(limit, size.unwrap_or(0))
        });
        Ok(stats?.unwrap_or_else(|| empty_stats(limit)))
    }

    fn destroy(&self) -> Result<()> {
        self.remove_file()
    }
}

impl ShmTable {
    fn present_limit(&self) -> Result<Limit> {
        self.read(|file| Ok(self.limit(Some(file))))?.unwrap_or_else(|| self.limit(None))
    }

    /// For what may be left undone. The call that follows meets any error again.
    fn hint(&self, act: impl Fn(&TableFile)) {
        let _ = self.read(|file| {
            act(file);
            Ok(())
        });
    }

    /// Removes a live entry that `is_wanted`, and one that has expired.
    #[inline]
    fn remove_if(
        &self,
        key: &[u8],
        mut is_wanted: impl FnMut(entry::EntryReader<'_>) -> super::storage::Checked<bool>,
    ) -> Result<bool> {
        let is_removed = self.write(IfMissing::Skip, key, 0, |writer, key| {
            writer.retry(|writer| {
                let current = writer.look_up(key, &mut is_wanted)?;
                if matches!(current.live, Some((_, false))) {
                    return Ok(Some(false));
                }
                Ok(writer.remove(&current)?.then_some(current.live.is_some()))
            })
        });
        Ok(is_removed? == Some(true))
    }
}

/// Upgrades nothing, and changes nothing.
pub fn report(survey: &mut Survey, role: &Role) -> Result<Vec<TableReport>> {
    let dir = &survey.shm.dir;
    let reports = survey.each(role.suffix, &role.format, |name, segment| {
        let mut next = Some(segment);
        while let Some(segment) = next {
            if segment.is_version_1() {
                return Ok(Some(TableReport { name, stats: version_1::stats(&segment)? }));
            }
            let (size, file) = (segment.allocated_bytes()?, TableFile::over(segment)?);
            match file.stats(file.heap.last_limit(), size) {
                Ok(stats) => return Ok(Some(TableReport { name, stats })),
                Err(_) if file.heap.segment.is_unchanged() => return Err(file.damaged()),
                Err(_) => {
                    next = Segment::open_as_found(dir, file.heap.segment.file(), &role.format)?
                }
            }
        }
        Ok(None)
    });
    Ok(reports?.into_iter().flatten().collect())
}
