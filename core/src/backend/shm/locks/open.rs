//! Opening a namespace's lock table, or creating it.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::migrate;
use super::storage::{LockStorage, MAX_LOCKS};
use super::table::LockTable;
use crate::Result;
use crate::backend::shm::segment::{Format, Segment, SegmentDir, Upgrade};
use crate::dsn::Dsn;
use crate::os::clock::Moment;
use crate::os::folder::DirSpec;

pub const FILE: &str = "locks";
/// The old file keeps its content, since bound holds may be left in it.
pub const FORMAT: Format = Format {
    content: *b"locks   ",
    version: 2,
    upgrade: Some(Upgrade {
        seal: migrate::seal,
        copy: |old| migrate::copy(old, &FORMAT),
        discard: |_| (),
    }),
};
const DEFAULT_LOCKS: u64 = 16_384;
/// Under a small `max_size` the default is lower, so that idle names take at most a sixteenth of it.
const MAX_SIZE_PER_LOCK: u64 = 4096;
const LOWEST_DEFAULT_LOCKS: u64 = 512;

thread_local! {
    /// DSNs that differ only in spelling share a handle, so that the thread is one process in the table.
    static OPEN: RefCell<Vec<(DirSpec, Weak<LockTable>)>> = const { RefCell::new(Vec::new()) };
}

/// Keeps a namespace's lock table open, and opens its successor when the file is replaced.
pub struct LockTables {
    dir: Rc<SegmentDir>,
    /// The folder's path as text.
    namespace: String,
    /// The DSN's `locks`, which counts if this process creates the file.
    locks: Option<u32>,
    current: RefCell<Option<Rc<LockTable>>>,
}

impl LockTables {
    pub fn new(dir: Rc<SegmentDir>, dsn: &mut Dsn) -> Result<Self> {
        let expected = format!("a number from 1 to {MAX_LOCKS}");
        let is_in_range = |locks| (1..=MAX_LOCKS).contains(&locks).then_some(locks);
        let locks = dsn.take_as("locks", &expected, is_in_range)?;
        let namespace = dir.spec.path.display().to_string();
        Ok(Self { dir, namespace, locks, current: RefCell::default() })
    }

    pub(super) fn namespace(&self) -> &str {
        &self.namespace
    }

    pub(super) fn folder(&self) -> &DirSpec {
        &self.dir.spec
    }

    /// `None` when nothing was ever locked here.
    #[inline]
    pub(super) fn existing(&self) -> Result<Option<Rc<LockTable>>> {
        if let Some(table) = self.current.borrow().as_ref().filter(|table| is_current(table)) {
            return Ok(Some(table.clone()));
        }
        self.open(|| Segment::open_existing(&self.dir, FILE.as_ref(), &FORMAT))
    }

    #[cold]
    pub(super) fn existing_or_new(&self) -> Result<Rc<LockTable>> {
        let fitting = self.dir.max_size()? / MAX_SIZE_PER_LOCK;
        let locks = self.locks.unwrap_or(fitting.clamp(LOWEST_DEFAULT_LOCKS, DEFAULT_LOCKS) as u32);
        let length = LockStorage::first_length(locks);
        let initialise = |mapping: &_| LockStorage::initialise(mapping, locks);
        // Whatever the budget says, since other files may have passed it.
        let create = || Segment::open(&self.dir, FILE.as_ref(), &FORMAT, length, initialise);
        Ok(self.open(|| create().map(Some))?.expect("it was just created"))
    }

    #[cold]
    fn open(
        &self,
        segment: impl FnOnce() -> Result<Option<Segment>>,
    ) -> Result<Option<Rc<LockTable>>> {
        if let Some(stale) = self.current.borrow_mut().take_if(|table| !is_current(table)) {
            stale.handover.check_now();
        }
        let shared = OPEN
            .with_borrow(|open| open.iter().find(|(spec, _)| *spec == self.dir.spec)?.1.upgrade());
        let table = match shared.filter(|table| is_current(table)) {
            Some(table) => table,
            None => {
                let Some(segment) = segment()? else { return Ok(None) };
                let table = Rc::new(LockTable::new(segment)?);
                migrate::finish(&table)?;
                OPEN.with_borrow_mut(|open| {
                    open.retain(|(spec, table)| *spec != self.dir.spec && table.strong_count() > 0);
                    open.push((self.dir.spec.clone(), Rc::downgrade(&table)));
                });
                table
            }
        };
        self.current.replace(Some(table.clone()));
        Ok(Some(table))
    }
}

#[inline]
fn is_current(table: &LockTable) -> bool {
    table.segment().is_current(Moment::roughly())
}
