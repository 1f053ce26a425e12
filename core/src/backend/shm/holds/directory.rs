//! From a name to its cell: open addressing, in which any cell that nobody holds can be renamed.
//!
//! Two processes may add one name at once. Each proposes its own cell and only then looks for the
//! other's, so at least one of them sees the other and turns a proposal down.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::HoldTable;
use super::cell::{Abandonment, Cell, CellRef, Head, Key};
use crate::Result;
use crate::os::random;
use crate::os::shared::prefetch;
use crate::sync::{LockMode, LockSpec};

/// A new name takes a cell this close to its home if it can, so that look-ups stay short.
const NEARBY: u32 = 8;
/// How far a new name goes to spare a cell that remembers an abandoned hold.
const SPARING: u32 = 64;

impl HoldTable {
    /// `None` means that nobody holds the name.
    pub(super) fn find(&self, spec: &LockSpec) -> Result<Option<CellRef>> {
        self.find_from(self.home_of(spec), spec)
    }

    #[inline(always)]
    fn find_from(&self, home: u32, spec: &LockSpec) -> Result<Option<CellRef>> {
        let key = Key::of(spec);
        for (index, cell) in self.cells_in_reach(home)? {
            if let Some((head, incarnation)) = cell.matches(&key)
                && head.is_named()
            {
                return Ok(Some(CellRef { index, incarnation }));
            }
        }
        Ok(None)
    }

    /// `home` is the spec's, where the caller knows it.
    #[inline(never)]
    pub(super) fn find_or_add(&self, spec: &LockSpec, home: Option<u32>) -> Result<CellRef> {
        match self.find_from(home.unwrap_or_else(|| self.home_of(spec)), spec)? {
            Some(cell) => Ok(cell),
            None => self.add_or_find(spec),
        }
    }

    #[cold]
    fn add_or_find(&self, spec: &LockSpec) -> Result<CellRef> {
        loop {
            if let Some(cell) = self.add(spec)? {
                return Ok(cell);
            }
            if let Some(cell) = self.find(spec)? {
                return Ok(cell);
            }
        }
    }

    /// Also starts fetching that cell, whose cache miss is most of a look-up.
    #[inline]
    pub(super) fn home_of(&self, spec: &LockSpec) -> u32 {
        let seed = self.totals.seed.load(Relaxed) ^ spec.kind as u64;
        let hash = xxh3_64_with_seed(spec.name.as_bytes(), seed);
        let home = (((hash >> 32) * self.cells.len() as u64) >> 32) as u32;
        prefetch(&self.cells[home as usize]);
        prefetch(self.cell_after(home, 1).1);
        home
    }

    /// `distance` is less than the number of cells.
    #[inline]
    fn cell_after(&self, home: u32, distance: u32) -> (u32, &Cell) {
        let index =
            (home + distance).checked_sub(self.cells.len() as u32).unwrap_or(home + distance);
        (index, &self.cells[index as usize])
    }

    #[inline]
    fn cells_in_reach(&self, home: u32) -> Result<impl Iterator<Item = (u32, &Cell)>> {
        let reach = self.cell(home)?.reach.load(SeqCst);
        if reach as usize >= self.cells.len() {
            return Err(self.segment.damaged("a name is out of reach"));
        }
        Ok((0..reach + 1).map(move |distance| self.cell_after(home, distance)))
    }

    /// The swap to `Fresh` commits. A process that dies before it leaves a cell that anyone may
    /// rename. `None` when another process got in the way.
    #[cold]
    fn add(&self, spec: &LockSpec) -> Result<Option<CellRef>> {
        let (key, home) = (Key::of(spec), self.home_of(spec));
        let distance = self.take_idle_cell(home)?;
        let (index, cell) = self.cell_after(home, distance);
        let home_cell = self.cell(home)?;
        if home_cell.reach.load(SeqCst) < distance {
            home_cell.reach.fetch_max(distance);
        }
        let abandonment =
            if home_cell.has_forgotten.load(SeqCst) == 0 { 0 } else { Abandonment::UNKNOWN };
        let incarnation = cell.rename(&key, home, abandonment);
        let proposed = Head::Proposed(incarnation).word();
        cell.head.store(proposed, SeqCst);

        let mut others = self.cells_in_reach(home)?.filter(|(other, _)| *other != index);
        let is_only = others.all(|(_, other)| gives_way(other, &key));
        let verdict = if is_only { Head::Fresh(incarnation) } else { Head::Unnamed(incarnation) };
        let stands = cell.head.cas(proposed, verdict.word()) && is_only;
        Ok(stands.then_some(CellRef { index, incarnation }))
    }

    /// Sets a cell's head to `Naming`, and gives its distance from `home`.
    fn take_idle_cell(&self, home: u32) -> Result<u32> {
        let count = self.cells.len() as u32;
        let is_unnamed =
            |distance: &u32| matches!(self.cell_after(home, *distance).1.head(), Head::Unnamed(_));
        // Names that took the first idle cell every time would keep pushing each other out.
        let start = random::token()[0] as u32 % NEARBY;
        let sparing = (0..NEARBY).filter(is_unnamed).chain(start..SPARING.min(count));
        let candidates = sparing
            .map(|distance| (distance, false))
            .chain((0..count).map(|distance| (distance, true)));
        for (distance, may_forget) in candidates {
            let (index, cell) = self.cell_after(home, distance);
            if self.try_take_cell(index, cell, may_forget)? {
                return Ok(distance);
            }
        }
        Err(self.full())
    }

    fn try_take_cell(&self, index: u32, cell: &Cell, may_forget: bool) -> Result<bool> {
        let word = cell.head.load(SeqCst);
        let head = Head::from_word(word);
        let is_idle = match head {
            Head::Naming(process) => !self.segment.is_alive(process)?,
            _ => self.room_for(LockMode::Exclusive, index, head)?.is_some(),
        };
        if !is_idle {
            return Ok(false);
        }
        if head.is_named() && Abandonment(cell.abandonment.load(SeqCst)).answer() == Some(true) {
            if !may_forget {
                return Ok(false);
            }
            self.cell(cell.home.load(Relaxed))?.has_forgotten.store(1, SeqCst);
        }
        Ok(cell.head.cas(word, Head::Naming(self.segment.me()).word()))
    }
}

/// False when `cell` has that name for good.
fn gives_way(cell: &Cell, key: &Key) -> bool {
    while let Some((head, incarnation)) = cell.matches(key) {
        let Head::Proposed(_) = head else { return false };
        let proposed = Head::Proposed(incarnation).word();
        // A head that is still the same word after a failed swap is garbage, not a rival.
        if cell.head.cas(proposed, Head::Unnamed(incarnation).word()) || cell.head() == head {
            break;
        }
    }
    true
}
