//! Changing entries: look the key up, build the new entry where nobody sees it, and link it.
//!
//! The index's compare-and-swap commits. Before it a survivor finds the old entry, and after it the
//! new. If the key has changed since it was looked up, the write starts again.

use std::time::Duration;

use super::collector::EntryCollector;
use super::entry::{self, EntryFields, EntryReader};
use super::intent;
use crate::backend::shm::storage::{
    BlobRequest, Checked, Demand, Heap, HeapWriter, IndexLookup, Limit, Pending, Pool, Waiting,
    WriteError, WriteResult,
};
use crate::os::clock;
use crate::runtime::wait::Deadline;

/// Conflicts after which a write marks its intent, naps between its tries and watches the clock.
const EAGER_TRIES: u32 = 64;
const NAP: Duration = Duration::from_micros(50);
const INTENT_SPAN: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct HashedKey<'k> {
    pub bytes: &'k [u8],
    pub hash: u32,
}

/// What a key had when it was looked up.
pub struct Current<'a, T> {
    lookup: IndexLookup<'a, usize>,
    /// The expiry of an entry that has not expired, and what was read from it.
    pub live: Option<(u64, T)>,
}

pub struct TableWriter<'a> {
    writer: HeapWriter<'a>,
    collector: &'a EntryCollector<'a>,
    limit: Limit,
    evicts: bool,
    is_committed: bool,
}

impl<'a> TableWriter<'a> {
    #[inline(always)]
    pub fn new(collector: &'a EntryCollector<'a>, limit: Limit, evicts: bool) -> Self {
        let mut writer = HeapWriter::new(&collector.file.heap, collector, limit);
        writer.waiting = Waiting::GivesWay;
        Self { writer, collector, limit, evicts, is_committed: false }
    }

    #[inline(always)]
    pub fn storage(&mut self) -> &mut HeapWriter<'a> {
        &mut self.writer
    }

    /// From now on, passes the limit rather than fail.
    pub fn commit_to_writes(&mut self) {
        self.is_committed = true;
        self.writer.waiting = Waiting::Holds;
    }

    pub fn has_given_way(&self) -> bool {
        self.writer.waiting == Waiting::HasGivenWay
    }

    pub fn limit(&self) -> Limit {
        self.limit
    }

    pub fn hashed<'k>(&self, bytes: &'k [u8]) -> HashedKey<'k> {
        HashedKey { bytes, hash: self.writer.heap().hash(bytes) }
    }

    #[inline(always)]
    pub fn look_up<T>(
        &mut self,
        key: HashedKey<'_>,
        mut read: impl FnMut(EntryReader<'a>) -> Checked<T>,
    ) -> Checked<Current<'a, T>> {
        loop {
            let mut live = None;
            let lookup = self.collector.file.find(
                key.bytes,
                key.hash,
                |it| self.writer.pin(it),
                #[inline(always)]
                |entry| {
                    live = if entry.is_live() { Some((entry.expiry, read(entry)?)) } else { None };
                    Ok(entry.value_length)
                },
            )?;
            match &lookup {
                // As in `TableFile::read_live`.
                IndexLookup::Found(entry, _) if live.is_none() && !entry.is_unchanged() => {}
                IndexLookup::Found(..) => return Ok(Current { live, lookup }),
                IndexLookup::Missing(_) => return Ok(Current { live: None, lookup }),
            }
        }
    }

    /// Repeats `attempt`, which gives `None` after a conflict.
    #[inline(always)]
    pub fn retry<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> WriteResult<Option<T>>,
    ) -> WriteResult<T> {
        let (mut tries, mut deadline) = (0, None);
        loop {
            if let Some(outcome) = attempt(self)? {
                if let (EAGER_TRIES.., Some(hash)) = (tries, self.collector.spared_hash) {
                    intent::clear(self.collector.file, hash);
                }
                return Ok(outcome);
            }
            tries += 1;
            if tries >= EAGER_TRIES {
                if let Some(hash) = self.collector.spared_hash {
                    intent::mark(self.collector.file, hash, INTENT_SPAN);
                }
                back_off(self.writer.heap(), &mut deadline)?;
            }
        }
    }

    /// False, with nothing changed, after a conflict.
    #[inline(always)]
    pub fn put<T>(
        &mut self,
        current: &Current<'a, T>,
        key: HashedKey<'_>,
        value: &[u8],
        expiry: u64,
    ) -> WriteResult<bool> {
        let new = self.build(self.demand(current, value), key, value, expiry)?;
        let is_linked = self.link(current, key, new)?;
        if !is_linked {
            self.writer.discard(new);
        }
        Ok(is_linked)
    }

    /// False, with nothing changed, after a conflict.
    #[inline]
    pub fn remove<T>(&mut self, current: &Current<'a, T>) -> WriteResult<bool> {
        match &current.lookup {
            IndexLookup::Found(entry, _) => entry.remove(&mut self.writer),
            IndexLookup::Missing(_) => Ok(true),
        }
    }

    /// Copies the value once, however many conflicts there are. `built` is the entry, if it exists.
    #[inline(always)]
    pub fn set(
        &mut self,
        key: HashedKey<'_>,
        value: &[u8],
        expiry: u64,
        mut built: Option<Pending<'a>>,
    ) -> WriteResult<()> {
        self.retry(
            #[inline(always)]
            move |this| {
                let current = this.look_up(key, |_| Ok(()))?;
                let new = match built {
                    Some(new) => new,
                    None => *built.insert(this.build(
                        this.demand(&current, value),
                        key,
                        value,
                        expiry,
                    )?),
                };
                Ok(this.link(&current, key, new)?.then_some(()))
            },
        )
    }

    /// Builds every entry for which there might be no room later, so that a table that is too full
    /// for all of them gets none. The others replace as much as they take.
    pub fn build_all(
        &mut self,
        entries: &[(&[u8], &[u8])],
        expiry: u64,
    ) -> WriteResult<Vec<Option<Pending<'a>>>> {
        let mut keys = std::collections::HashSet::new();
        let build = |&(key, value): &(_, &[u8])| {
            let key = self.hashed(key);
            let current = self.look_up(key, |_| Ok(()))?;
            let is_safe = replaces_as_much(&current, value)
                && self.limit.has_reserve_for(entry::length_of(key.bytes.len(), value.len()));
            let is_repeated = !keys.insert(key.bytes);
            let demand = self.demand(&current, value);
            (is_repeated || !is_safe).then(|| self.build(demand, key, value, expiry)).transpose()
        };
        let built = entries.iter().map(build).collect::<WriteResult<_>>()?;
        self.commit_to_writes();
        Ok(built)
    }

    #[inline(always)]
    fn demand<T>(&self, current: &Current<'a, T>, value: &[u8]) -> Demand {
        match () {
            () if self.evicts => Demand::Evicting,
            () if self.is_committed => Demand::Essential,
            () if replaces_as_much(current, value) => Demand::Upkeep,
            () => Demand::NewData,
        }
    }

    #[inline(always)]
    fn build(
        &mut self,
        demand: Demand,
        key: HashedKey<'_>,
        value: &[u8],
        expiry: u64,
    ) -> WriteResult<Pending<'a>> {
        let new = self.writer.allocate(&BlobRequest {
            pool: Pool::Data,
            demand,
            length: entry::length_of(key.bytes.len(), value.len()),
            contiguous: size_of::<EntryFields>(),
            hash: key.hash,
            expiry,
        })?;
        entry::write(self.writer.heap(), new.blob, key.bytes, value, expiry)?;
        Ok(new)
    }

    #[inline(always)]
    fn link<T>(
        &mut self,
        current: &Current<'a, T>,
        key: HashedKey<'_>,
        new: Pending<'a>,
    ) -> WriteResult<bool> {
        let demand = if self.is_committed { Demand::Essential } else { Demand::NewData };
        match &current.lookup {
            IndexLookup::Found(old, _) => old.replace(&mut self.writer, new),
            IndexLookup::Missing(vacant) => match vacant.insert(&mut self.writer, new, demand) {
                Err(WriteError::Full(_))
                    if self.collector.thin_leaf(&mut self.writer, key.hash, self.evicts)? =>
                {
                    Ok(false)
                }
                outcome => outcome,
            },
        }
    }
}

/// Naps before another try, or fails once the tries have taken the DSN's `timeout`.
#[cold]
pub fn back_off(heap: &Heap, deadline: &mut Option<Deadline>) -> WriteResult<()> {
    let timeout = heap.segment.timeout();
    if deadline.get_or_insert_with(|| Deadline::after(Some(timeout))).has_passed() {
        return Err(WriteError::Stalled);
    }
    clock::nap(NAP);
    Ok(())
}

#[inline(always)]
fn replaces_as_much<T>(current: &Current<'_, T>, value: &[u8]) -> bool {
    matches!(current.lookup, IndexLookup::Found(_, length) if length >= value.len())
}
