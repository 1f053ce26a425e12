//! One process's handle on a lock table, and opening it.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::holders::Holders;
use super::index::NameIndex;
use super::pool::{RecordCache, RecordPool};
use super::storage::{LockStorage, MAX_LOCKS};
use super::wait_queue::WaitQueue;
use crate::Result;
use crate::backend::shm::handover::Handover;
use crate::backend::shm::segment::{Format, Segment, SegmentDir};
use crate::dsn::Dsn;
use crate::os::clock::Moment;
use crate::os::folder::DirSpec;
use crate::runtime::host::host;

pub const FILE: &str = "locks";
const FORMAT: Format = Format { content: *b"locks   ", version: 1, upgrade: None };
const DEFAULT_LOCKS: u32 = 16_384;

pub struct LockTable {
    pub(super) storage: LockStorage,
    pub(super) handover: Handover,
    cache: RecordCache,
}

impl LockTable {
    fn new(segment: Segment) -> Result<Rc<Self>> {
        let (handover, cache) = Default::default();
        Ok(Rc::new(Self { storage: LockStorage::new(segment)?, handover, cache }))
    }

    pub(super) fn open_existing(dir: &Rc<SegmentDir>) -> Result<Option<Rc<Self>>> {
        Segment::open_existing(dir, FILE.as_ref(), &FORMAT)?.map(Self::new).transpose()
    }

    #[inline(always)]
    pub(super) fn segment(&self) -> &Segment {
        &self.storage.segment
    }

    #[inline(always)]
    pub(super) fn holders(&self) -> Holders<'_> {
        Holders::new(&self.storage)
    }

    #[inline(always)]
    pub(super) fn pool(&self) -> RecordPool<'_> {
        RecordPool::new(&self.storage, &self.cache)
    }

    #[inline(always)]
    pub(super) fn index(&self) -> NameIndex<'_> {
        NameIndex::new(&self.storage)
    }

    #[inline(always)]
    pub(super) fn wait_queue(&self, slot: u32) -> Result<WaitQueue<'_>> {
        Ok(WaitQueue::new(&self.storage, self.storage.slot(slot)?))
    }
}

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

    #[inline]
    pub(super) fn get(&self) -> Result<Rc<LockTable>> {
        let mut current = self.current.borrow_mut();
        if let Some(table) = current.as_ref().filter(|table| is_current(table)) {
            return Ok(table.clone());
        }
        current.take().inspect(|stale| stale.handover.check_now());
        Ok(current.insert(self.open()?).clone())
    }

    #[cold]
    fn open(&self) -> Result<Rc<LockTable>> {
        let shared = OPEN
            .with_borrow(|open| open.iter().find(|(dir, _)| *dir == self.dir.spec)?.1.upgrade());
        if let Some(table) = shared.filter(|table| is_current(table)) {
            return Ok(table);
        }
        let locks = self.locks.unwrap_or(DEFAULT_LOCKS);
        let length = LockStorage::file_length(locks);
        let table =
            LockTable::new(Segment::open(&self.dir, FILE.as_ref(), &FORMAT, length, |mapping| {
                LockStorage::initialise(mapping, locks);
            })?)?;
        if self.locks.is_some_and(|wanted| wanted > table.storage.capacity()) {
            let capacity = table.storage.describe_capacity();
            host().log(&format!("the option locks={locks} has no effect yet. {capacity}"));
        }
        OPEN.with_borrow_mut(|open| {
            open.retain(|(dir, table)| *dir != self.dir.spec && table.strong_count() > 0);
            open.push((self.dir.spec.clone(), Rc::downgrade(&table)));
        });
        Ok(table)
    }
}

#[inline]
fn is_current(table: &LockTable) -> bool {
    table.segment().is_current(Moment::roughly())
}
