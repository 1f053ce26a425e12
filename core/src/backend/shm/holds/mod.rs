//! Locks and semaphores in one segment, without any internal lock: a stopped process blocks
//! others only by what it holds.
//!
//! - Each hold is a *record* (`record/`), filled in private by the process that keeps it (`pool.rs`).
//! - Each name in use has a *cell* (`cell.rs`), found by hashing (`directory.rs`).
//! - An acquire commits by swapping its record into the cell's head (`seat.rs`). A release commits
//!   by ending the record, and leaves the head alone. `holders.rs` tells who holds a cell.
//! - Waiters take turns through `line.rs`, and look for cycles with `deadlock.rs`.

mod advanced;
mod cell;
mod deadlock;
mod directory;
mod holders;
mod line;
mod pool;
mod record;
mod report;
mod seat;
mod waiter;

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::atomic::Ordering::Relaxed;

pub use seat::ShmLock;

use self::cell::Cell;
use self::pool::Spares;
use self::record::Record;
use super::Shm;
use super::handover::Handover;
use super::segment::{BODY, Format, Segment};
use crate::os::clock::Moment;
use crate::os::folder::DirSpec;
use crate::os::mapping::View;
use crate::os::random;
use crate::os::shared::{Word32, Word64, shared_struct};
use crate::runtime::host::host;
use crate::{Error, ErrorKind, Result};

pub const FILE: &str = "locks";
const FORMAT: Format = Format { content: *b"locks   ", version: 1 };
const DEFAULT_LOCKS: u32 = 16_384;

shared_struct! {
    #[repr(align(64))]
    struct Totals: 64 bytes {
        /// Seeds the hash of names, so that nobody can pick names that collide.
        seed: Word64,
        last_fence: Word64,
        locks: Word32,
        /// No record from this index on was ever used.
        records_used: Word32,
    }
}

/// After the header and the totals come the cells, the records and the crowd, `count` of each.
struct Layout {
    count: usize,
}

impl Layout {
    const CELLS: usize = BODY + size_of::<Totals>();

    /// Waiters and each process's spares need records too.
    fn new(locks: u32) -> Self {
        Self { count: locks as usize + (locks as usize / 16).max(8) }
    }

    fn records(&self) -> usize {
        Self::CELLS + self.count * size_of::<Cell>()
    }

    fn crowd(&self) -> usize {
        self.records() + self.count * size_of::<Record>()
    }

    fn length(&self) -> usize {
        self.crowd() + self.count * size_of::<Word64>()
    }
}

pub struct HoldTable {
    pub segment: Segment,
    pub handover: Handover,
    totals: View<Totals>,
    cells: View<[Cell]>,
    records: View<[Record]>,
    /// For each record, the cell and generation in which it was last pushed out of a head.
    crowd: View<[Word64]>,
    spares: Spares,
}

thread_local! {
    /// DSNs that differ only in spelling share a table, so that the thread is one process in it.
    static OPEN: RefCell<Vec<(DirSpec, Weak<HoldTable>)>> = const { RefCell::new(Vec::new()) };
}

impl HoldTable {
    pub const MAX_LOCKS: u32 = 1_000_000;

    #[cold]
    pub fn open(shm: &Shm) -> Result<Rc<Self>> {
        if let Some(table) = Self::already_open(shm) {
            return Ok(table);
        }
        let locks = shm.locks.unwrap_or(DEFAULT_LOCKS);
        let segment = Segment::open(
            &shm.dir,
            FILE.as_ref(),
            &FORMAT,
            Layout::new(locks).length(),
            |mapping| {
                let totals: View<Totals> = mapping.view(BODY).expect("the layout has room for it");
                totals.seed.store(random::token()[0], Relaxed);
                totals.locks.store(locks, Relaxed);
            },
        )?;
        let table = Self::over(segment)?;
        if shm.locks.is_some_and(|wanted| wanted > table.totals.locks.load(Relaxed)) {
            host()
                .log(&format!("the option locks={locks} has no effect yet. {}", table.capacity()));
        }
        OPEN.with_borrow_mut(|open| {
            open.retain(|(place, table)| *place != shm.dir.spec && table.strong_count() > 0);
            open.push((shm.dir.spec.clone(), Rc::downgrade(&table)));
        });
        Ok(table)
    }

    pub fn open_existing(shm: &Shm) -> Result<Option<Rc<Self>>> {
        Segment::open_existing(&shm.dir, FILE.as_ref(), &FORMAT)?.map(Self::over).transpose()
    }

    fn already_open(shm: &Shm) -> Option<Rc<Self>> {
        let table = OPEN
            .with_borrow(|open| open.iter().find(|(place, _)| *place == shm.dir.spec)?.1.upgrade());
        table.filter(|table| table.segment.is_current(Moment::roughly()))
    }

    fn over(segment: Segment) -> Result<Rc<Self>> {
        let totals: View<Totals> = segment.view(BODY)?;
        let layout = match totals.locks.load(Relaxed) {
            locks @ 1..=Self::MAX_LOCKS => Layout::new(locks),
            _ => return Err(segment.damaged("its capacity is out of range")),
        };
        Ok(Rc::new(Self {
            totals,
            cells: segment.slice(Layout::CELLS, layout.count)?,
            records: segment.slice(layout.records(), layout.count)?,
            crowd: segment.slice(layout.crowd(), layout.count)?,
            spares: Spares::default(),
            handover: Handover::default(),
            segment,
        }))
    }

    #[inline]
    fn cell(&self, index: u32) -> Result<&Cell> {
        self.cells
            .get(index as usize)
            .ok_or_else(|| self.segment.damaged("a cell is out of bounds"))
    }

    #[inline]
    fn record(&self, index: u32) -> Result<&Record> {
        self.records
            .get(index as usize)
            .ok_or_else(|| self.segment.damaged("a record is out of bounds"))
    }

    fn capacity(&self) -> String {
        format!(
            "{:?} has room for {} holds and waiters at once. To raise that, add locks=N to the \
             DSN, and delete the file while nothing is held",
            self.segment.path(),
            self.totals.locks.load(Relaxed),
        )
    }

    #[cold]
    fn full(&self) -> Error {
        Error::new(ErrorKind::Full, format!("Too many locks are held. {}", self.capacity()))
    }
}
