//! The namespace's `max_size`: the most memory that all its files may take together.
//!
//! What is in use is read from the file system, so no counter can be left wrong by a killed process.
//! Processes that grow at the same moment can pass a ceiling by a little. The headroom absorbs that.

use std::cell::Cell;
use std::time::Duration;

use crate::Result;
use crate::dsn::Dsn;
use crate::inventory::StorageReport;
use crate::os::clock::Moment;
use crate::os::folder::DirSpec;
use crate::os::memory;

const SMALLEST_MAX_SIZE: u64 = 1 << 20;
const LARGEST_HEADROOM: u64 = 128 << 20;

/// Adding up the files costs a system call for each. So one look grants this share of what is left.
const CREDIT_SHARE: u64 = 256;
const LARGEST_CREDIT: u64 = 8 << 20;
const CREDIT_LIFETIME: Duration = Duration::from_millis(100);

/// What memory is wanted for. Each leaves headroom for the next, so a full cache stops no lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    NewData,
    /// Overwriting an entry or answering a job, which must work when new data is refused.
    Upkeep,
    DetachedHold,
    BoundHold,
}

pub struct Budget {
    max_size: Cell<Option<u64>>,
    /// Bytes that may be taken without another look, until that moment.
    credit: Cell<(u64, Moment)>,
}

impl Budget {
    pub fn take_from(dsn: &mut Dsn) -> Result<Self> {
        let max_size =
            dsn.take_as("max_size", "a size of at least 1M, such as 256M", |text: String| {
                crate::size::parse(&text).filter(|&size| size >= SMALLEST_MAX_SIZE)
            })?;
        Ok(Self { max_size: Cell::new(max_size), credit: Cell::default() })
    }

    /// By default three quarters of the file system, and at most a quarter of the memory.
    #[inline]
    pub fn max_size(&self, spec: &DirSpec) -> Result<u64> {
        self.max_size.get().map_or_else(|| self.choose_max_size(spec), Ok)
    }

    #[cold]
    fn choose_max_size(&self, spec: &DirSpec) -> Result<u64> {
        let max_size = (spec.space()?.total / 4 * 3).min(memory::limit() / 4);
        self.max_size.set(Some(max_size));
        Ok(max_size)
    }

    /// Whether the namespace may grow by that much now.
    pub fn allows(&self, spec: &DirSpec, bytes: u64, priority: Priority) -> Result<bool> {
        let (credit, until) = self.credit.take();
        if bytes <= credit && Moment::roughly() < until {
            self.credit.set((credit - bytes, until));
            return Ok(true);
        }
        let (max_size, (_, left)) = (self.max_size(spec)?, self.used_and_left(spec)?);
        let left_after = |priority| left.checked_sub(headroom(max_size, priority) + bytes);
        let credit = left_after(Priority::NewData).unwrap_or(0) / CREDIT_SHARE;
        self.credit.set((credit.min(LARGEST_CREDIT), Moment::roughly() + CREDIT_LIFETIME));
        Ok(left_after(priority).is_some())
    }

    pub fn usage(&self, spec: &DirSpec) -> Result<StorageReport> {
        let (max_size, (used, left)) = (self.max_size(spec)?, self.used_and_left(spec)?);
        Ok(StorageReport {
            kind: "memory",
            location: spec.path.display().to_string(),
            used,
            limit: Some(max_size.min(used + left)),
            free: Some(left.saturating_sub(headroom(max_size, Priority::NewData))),
        })
    }

    fn used_and_left(&self, spec: &DirSpec) -> Result<(u64, u64)> {
        let used = spec.open_existing()?.map_or(Ok(0), |folder| folder.allocated_bytes())?;
        // Other namespaces and programs fill the file system too.
        Ok((used, self.max_size(spec)?.saturating_sub(used).min(spec.space()?.available)))
    }

    /// Whether a lock table that takes `used` bytes can grow within the headroom that is kept for
    /// locks. It may do so even if other files have passed their ceiling, as atomics, files of
    /// version 1 and processes with a larger `max_size` can.
    pub fn reserves(
        &self,
        spec: &DirSpec,
        used: u64,
        bytes: u64,
        priority: Priority,
    ) -> Result<bool> {
        let max_size = self.max_size(spec)?;
        let needed = bytes + headroom(max_size, priority);
        Ok(used + needed <= headroom(max_size, Priority::Upkeep)
            && needed <= spec.space()?.available)
    }
}

/// What a claim of this priority must leave free.
fn headroom(max_size: u64, priority: Priority) -> u64 {
    let whole = (max_size / 8).clamp(SMALLEST_MAX_SIZE / 2, LARGEST_HEADROOM);
    match priority {
        Priority::NewData => whole,
        Priority::Upkeep => whole / 4 * 3,
        Priority::DetachedHold => whole / 2,
        Priority::BoundHold => 0,
    }
}
