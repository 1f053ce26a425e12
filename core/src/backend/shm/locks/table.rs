//! One process's handle on a lock table.

use super::holders::Holders;
use super::index::NameIndex;
use super::pool::{RecordCache, RecordPool};
use super::storage::LockStorage;
use super::wait_queue::WaitQueue;
use crate::Result;
use crate::backend::shm::handover::Handover;
use crate::backend::shm::segment::Segment;

pub struct LockTable {
    pub storage: LockStorage,
    pub handover: Handover,
    cache: RecordCache,
}

impl LockTable {
    pub fn new(segment: Segment) -> Result<Self> {
        let (handover, cache) = Default::default();
        Ok(Self { storage: LockStorage::new(segment)?, handover, cache })
    }

    #[inline(always)]
    pub fn segment(&self) -> &Segment {
        &self.storage.segment
    }

    #[inline(always)]
    pub fn holders(&self) -> Holders<'_> {
        Holders::new(&self.storage)
    }

    #[inline(always)]
    pub fn pool(&self) -> RecordPool<'_> {
        RecordPool::new(&self.storage, &self.cache)
    }

    #[inline(always)]
    pub fn index(&self) -> NameIndex<'_> {
        NameIndex::new(&self.storage)
    }

    #[inline(always)]
    pub fn wait_queue(&self, slot: u32) -> Result<WaitQueue<'_>> {
        Ok(WaitQueue::new(&self.storage, self.storage.slot(slot)?))
    }
}
