//! Tables: a chained hash table over blocks of one size, with one writer at a time and readers that
//! take no lock.
//!
//! A write builds its entry in free blocks and commits by storing one link ([`writer`], [`ledger`]).
//! A reader copies, then confirms that no entry left the chain meanwhile ([`chain`]). Nothing is ever
//! moved or rehashed in bulk, so a write's cost does not depend on the size of the table.

mod arena;
mod chain;
mod entry;
mod expiry;
mod handle;
mod layout;
mod ledger;
mod room;
mod scan;
mod shape;
mod writer;

use std::rc::Rc;
use std::time::Duration;

pub use self::arena::Arena;
use self::arena::{Nonsense, SUFFIX};
use self::entry::Stored;
use self::expiry::expiry_after;
pub use self::handle::ShmTable;
use self::layout::{FIRST_PAGE, FORMAT, NEVER};
use self::scan::Scan;
use self::writer::SHORT_WAIT;
use super::segment::Segment;
use super::survey::Survey;
use crate::Result;
use crate::inventory::TableReport;
use crate::os::clock::Moment;
use crate::table::{
    Entries, Expiry, KeyExpiry, Lifetime, RawTable, ReadModifyWrite, TableAdmin, TableStats,
};
use crate::value::{self, Number};

impl RawTable for ShmTable {
    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        let found = self.look_up(key, |arena, entry| {
            entry.note_use();
            entry.read_value(arena, value)
        });
        Ok(found?.is_some())
    }

    fn set(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        self.write(|writer| self.put(writer, writer.slot(key)?, value, expiry_after(ttl)))
    }

    /// A table that is too full for all of them gets none.
    fn set_many(&self, entries: &[(&[u8], &[u8])], ttl: Option<Duration>) -> Result<()> {
        self.write(|writer| {
            for (_, value) in entries {
                self.check_size(writer.arena, value)?;
            }
            if !self.options.evict {
                self.require(writer.arena, writer.make_room_for_all(entries)?)?;
            }
            let expiry = expiry_after(ttl);
            for (key, value) in entries {
                self.put(writer, writer.slot(key)?, value, expiry)?;
            }
            Ok(())
        })
    }

    fn delete(&self, key: &[u8]) -> Result<bool> {
        self.take(key, None)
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
        self.write(|writer| {
            let slot = writer.slot(key)?;
            let kept = match (slot.live(), expected) {
                (None, None) => NEVER,
                (Some(entry), Some(expected)) if entry.has_value(writer.arena, expected)? => {
                    entry.expiry()
                }
                _ => return Ok(false),
            };
            let expiry = match expiry {
                Expiry::Keep => kept,
                Expiry::Restart(ttl) => expiry_after(ttl),
            };
            self.put(writer, slot, value, expiry).map(|()| true)
        })
    }

    fn pull(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        self.take(key, Some(value))
    }

    fn increment(
        &self,
        key: &[u8],
        by: Number,
        field: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Result<Number> {
        let [mut current, mut next] = self.scratch.take();
        let sum = self.write(|writer| {
            let slot = writer.slot(key)?;
            let live = slot.live();
            if let Some(entry) = live {
                entry.note_use();
                entry.read_value(writer.arena, &mut current)?;
            }
            let sum = value::add(live.map(|_| &current[..]), field, by, &mut next)?;
            let expiry = live.map_or_else(|| expiry_after(ttl), Stored::expiry);
            self.put(writer, slot, &next, expiry).map(|()| sum)
        });
        self.scratch.set([current, next]);
        sum
    }
}

impl KeyExpiry for ShmTable {
    fn lifetime(&self, key: &[u8]) -> Result<Option<Lifetime>> {
        Ok(self.look_up(key, |_, entry| Ok(entry.expiry()))?.and_then(|expiry| match expiry {
            NEVER => Some(Lifetime::Endless),
            _ => Some(Moment(expiry).since(Moment::now()))
                .filter(|left| !left.is_zero())
                .map(Lifetime::Left),
        }))
    }

    fn touch(&self, key: &[u8], ttl: Option<Duration>) -> Result<bool> {
        self.write(|writer| {
            let slot = writer.slot(key)?;
            let Some(entry) = slot.live() else { return Ok(false) };
            writer.set_expiry(&slot.place, entry, expiry_after(ttl))?;
            Ok(true)
        })
    }
}

impl TableAdmin for ShmTable {
    fn clear(&self) -> Result<()> {
        self.write(|writer| {
            writer.arena.forget_everything();
            Ok(())
        })
    }

    fn count(&self) -> Result<u64> {
        Ok(self.stats()?.entries)
    }

    fn entries(self: Rc<Self>) -> Entries {
        Box::new(Scan::new(self))
    }

    fn stats(&self) -> Result<TableStats> {
        let mut faults = 0;
        loop {
            let (arena, _) = self.current()?;
            let stats = match arena.sweep_all() {
                Ok(true) => arena.stats_by_ledger(),
                Ok(false) => arena.stats(),
                Err(nonsense) => Err(nonsense),
            };
            match stats {
                _ if arena.segment.must_read_again(&mut faults)? => {}
                Ok(stats) if arena.segment.is_unchanged() => return Ok(stats),
                _ => self.recover_from_nonsense(&arena)?,
            }
        }
    }

    fn destroy(&self) -> Result<()> {
        let Some(arena) = Arena::open_existing(&self.shm, &self.options.name)? else {
            return Ok(());
        };
        arena.segment.retire()?;
        // No writer may be under way when the pages go, and every reader must be turned back.
        let latch = &arena.root.desk.latch;
        if let Some(_latch) = latch.lock_quietly(&arena.segment, SHORT_WAIT)? {
            arena.forget_everything();
            arena.segment.release_memory(FIRST_PAGE);
        }
        Ok(())
    }
}

impl ShmTable {
    fn take(&self, key: &[u8], mut value: Option<&mut Vec<u8>>) -> Result<bool> {
        self.write(|writer| {
            let slot = writer.slot(key)?;
            let live = slot.live();
            if let (Some(entry), Some(value)) = (live, &mut value) {
                entry.read_value(writer.arena, value)?;
            }
            if let Some(entry) = slot.entry {
                writer.remove(&slot.place, entry)?;
            }
            Ok(live.is_some())
        })
    }
}

pub fn report(survey: &mut Survey) -> Result<Vec<TableReport>> {
    let shm = survey.shm;
    let reports = survey.each(SUFFIX, &FORMAT, |name, segment| {
        let mut arena = Arena::over(segment)?;
        loop {
            match arena.stats() {
                Ok(stats) => return Ok(Some(TableReport { name, stats })),
                Err(Nonsense) if arena.segment.is_unchanged() => return Err(arena.damaged()),
                Err(Nonsense) => {
                    match Segment::open_existing(&shm.dir, arena.segment.file(), &FORMAT)? {
                        Some(segment) => arena = Arena::over(segment)?,
                        None => return Ok(None),
                    }
                }
            }
        }
    });
    Ok(reports?.into_iter().flatten().collect())
}
