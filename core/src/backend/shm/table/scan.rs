//! Going through a whole table, in the order of ranks, which neither splits nor growth disturb.

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use super::arena::{Arena, Checked, check};
use super::chain::{Place, Reading};
use super::entry::Stored;
use super::handle::ShmTable;
use super::shape::{Shape, rank};
use crate::Result;
use crate::os::clock::Moment;
use crate::table::{Entry, TableStats};

/// Shows `visit` the live entries of a chain that rank from `first` on, and gives the rank at which
/// the next bucket starts.
fn visit_from<'a>(
    arena: &'a Arena,
    (start, shape): (Place<'a>, Shape),
    first: u32,
    now: Moment,
    mut visit: impl FnMut(Stored<'a>) -> Checked<()>,
) -> Checked<Option<u32>> {
    check(shape.buckets() <= arena.capacity)?;
    let last = shape.last_rank_with(rank(first));
    start.each(arena, |_, entry| {
        let is_wanted = (first..=last).contains(&rank(entry.hash())) && entry.is_live(now);
        if is_wanted { visit(entry) } else { Ok(()) }
    })?;
    Ok(last.checked_add(1))
}

/// Reads the keys of one bucket at a time, and each value only when its turn comes.
pub struct Scan {
    table: Rc<ShmTable>,
    /// Tells the table from one that took its place, which ranks its keys differently.
    seed: Option<u64>,
    next_rank: Option<u32>,
    keys: Vec<Vec<u8>>,
}

impl Scan {
    pub fn new(table: Rc<ShmTable>) -> Self {
        Self { table, seed: None, next_rank: Some(0), keys: Vec::new() }
    }

    fn advance(&mut self) -> Result<Option<Entry>> {
        let mut value = Vec::new();
        loop {
            if let Some(key) = self.keys.pop() {
                let read = |arena: &Arena, entry: Stored<'_>| entry.read_value(arena, &mut value);
                if self.table.look_up(&key, read)?.is_some() {
                    return Ok(Some(Entry { key, value }));
                }
            } else if let Some(first) = self.next_rank {
                self.read_bucket(first)?;
            } else {
                return Ok(None);
            }
        }
    }

    fn read_bucket(&mut self, first: u32) -> Result<()> {
        let read = self.table.read(|arena, now| {
            if *self.seed.get_or_insert(arena.seed) != arena.seed {
                return Ok(Reading::Empty);
            }
            arena.read(rank(first), |start, shape| {
                let mut keys = Vec::new();
                let next_rank = visit_from(arena, (start, shape), first, now, |entry| {
                    entry.read_key(arena, keys.push_mut(Vec::new()))
                })?;
                Ok((keys, next_rank))
            })
        })?;
        (self.keys, self.next_rank) = read.unwrap_or_default();
        Ok(())
    }
}

impl Iterator for Scan {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().inspect_err(|_| (self.keys, self.next_rank) = Default::default()).transpose()
    }
}

impl Arena {
    /// Takes no latch, and leaves out what has expired. Quick when all that has been swept.
    pub fn stats(&self) -> Checked<TableStats> {
        if self.may_hold_expired()? { self.stats_by_scan() } else { self.stats_by_ledger() }
    }

    pub fn stats_by_ledger(&self) -> Checked<TableStats> {
        loop {
            if let Some(ledger) = self.peek_at_ledger()? {
                return Ok(self.stats_with(ledger.entries.into(), ledger.used.into()));
            }
        }
    }

    fn stats_by_scan(&self) -> Checked<TableStats> {
        let now = Moment::roughly();
        let (mut entries, mut blocks, mut next_rank) = (0, 0, Some(0));
        while let Some(first) = next_rank {
            let reading = self.read(rank(first), |start, shape| {
                let (mut entries, mut blocks) = (entries, blocks);
                let next_rank = visit_from(self, (start, shape), first, now, |entry| {
                    entries += 1;
                    blocks += u64::from(entry.blocks(self)?);
                    Ok(())
                })?;
                Ok((entries, blocks, next_rank))
            })?;
            match reading {
                Reading::Valid(counted) => (entries, blocks, next_rank) = counted,
                Reading::Empty => return Ok(self.stats_with(0, 0)),
                Reading::Overtaken => {}
            }
        }
        Ok(self.stats_with(entries, blocks))
    }

    /// Each block counts with its share of the overhead, so a full table has used all of its size.
    fn stats_with(&self, entries: u64, blocks: u64) -> TableStats {
        let (size, allowance) = (self.segment.length() as u64, u64::from(self.allowance));
        let used = u128::from(size) * u128::from(blocks.min(allowance)) / u128::from(allowance);
        TableStats {
            entries,
            size: Some(size),
            used: Some(used as u64),
            evictions: Some(self.root.desk.evictions.load(Relaxed)),
            max_value_size: self.max_value as u64,
        }
    }
}
