//! A segment: one file of a namespace, mapped by every process that uses it.
//!
//! Locks, tables, queues and atomics each lay their own structures over a segment's body. What they
//! have in common is here:
//!
//! | Module | Gives |
//! |---|---|
//! | [`header`] | The first 64 bytes: format, length, and whether the segment is retired |
//! | [`lifecycle`], [`dir`] | Creating, opening and retiring the file |
//! | [`space`], [`budget`] | Taking memory and giving it back, within the namespace's `max_size` |
//! | [`upgrade`] | Replacing a file of format version 1 |
//! | [`liveness`] | Which of the segment's users are alive |
//! | [`deletion`], [`fault`] | Noticing that the file, or a page of it, is gone |
//! | [`stamp`] | The same checks, on copies that a fast path keeps |
//! | [`latch`] | A mutex that survives its holder's death |
//! | [`event_count`] | Sleeping until something changes |
//! | [`cache`] | The segments that stay open between requests |

mod budget;
pub mod cache;
mod deletion;
mod dir;
mod event_count;
mod fault;
mod header;
pub mod latch;
mod lifecycle;
mod liveness;
mod space;
mod stamp;
#[cfg(test)]
mod tests;
mod upgrade;

use std::ffi::OsStr;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

pub use self::budget::Priority;
pub use self::deletion::CHECK_INTERVAL;
use self::deletion::DeletionCheck;
pub use self::dir::SegmentDir;
pub use self::event_count::{EventCount, WaitKey};
pub use self::header::{BODY, EVENTS, Format, ON_DISK, elsewhere};
use self::header::{Header, LIVE, damaged};
pub use self::liveness::{LivenessLock, ProcessId};
pub use self::stamp::Stamp;
pub use self::upgrade::Upgrade;
use crate::error::Cannot;
use crate::os::clock::{Moment, WallSecond};
use crate::os::folder::FileRef;
use crate::os::fork::Epoch;
use crate::os::mapping::{Mapping, View};
use crate::os::shared::Shared;
use crate::runtime::host::host;
use crate::{Error, Result};

pub struct Segment {
    header: View<Header>,
    epoch: Epoch,
    deletion: DeletionCheck,
    length: usize,
    me: ProcessId,
    liveness: Option<Rc<LivenessLock>>,
    mapping: Rc<Mapping>,
    file_ref: FileRef,
    dir: Rc<SegmentDir>,
}

impl Segment {
    /// Every operation starts with this, and opens the file again if it is false: after a fork,
    /// or when the segment was retired, deleted or overwritten. A mapping that has faulted reads as
    /// zeros, so it is not current either.
    #[inline]
    pub fn is_current(&self, now: Moment) -> bool {
        self.is_live() && (self.deletion.is_valid_at(now) || self.is_still_in_place())
    }

    /// The same by a cheaper clock, for an operation that has no other use for the time.
    #[inline]
    pub fn is_current_this_second(&self) -> bool {
        let now = WallSecond::now();
        self.is_live() && (self.deletion.is_valid_in(now) || self.is_still_in_place())
    }

    #[inline]
    fn is_live(&self) -> bool {
        self.epoch.is_current() && self.header.status.load(Acquire) == LIVE
    }

    #[cold]
    pub fn is_still_in_place(&self) -> bool {
        let is_in_place = self.deletion.renew(&self.file_ref);
        if !is_in_place {
            self.note_deletion();
        }
        is_in_place
    }

    /// The segment is never current again.
    #[cold]
    pub fn note_deletion(&self) {
        if self.deletion.mark_deleted()
            && self.header.status.load(SeqCst) == LIVE
            && self.header.has_data()
        {
            host().log(&format!(
                "{:?} was deleted while in use, and what it held is lost. If systemd did that at a \
                 logout, set RemoveIPC=no in logind.conf",
                self.path()
            ));
        }
    }

    /// Whether the segment is neither retired nor longer than it was when opened. Never a system call.
    #[inline]
    pub fn is_unchanged(&self) -> bool {
        self.header.status.load(Acquire) == LIVE
            && self.header.length.load(Acquire) == self.length as u64
    }

    /// The length that it had when it was opened.
    pub fn length(&self) -> usize {
        self.length
    }

    /// Saves a descriptor, for content that has no latch and never changes its length.
    pub fn without_liveness(self) -> Self {
        Self { liveness: None, ..self }
    }

    fn has_descriptor(&self) -> bool {
        self.liveness.is_some()
    }

    pub fn liveness_lock(&self) -> &Rc<LivenessLock> {
        self.liveness.as_ref().expect("only content that needs none gives it up")
    }

    /// Whether this process opened the segment, and did not just inherit it.
    pub fn is_mine(&self) -> bool {
        self.epoch.is_current()
    }

    #[inline]
    pub fn me(&self) -> ProcessId {
        self.me
    }

    /// A stopped process is alive. Costs a system call, except for this process itself.
    pub fn is_alive(&self, process: ProcessId) -> Result<bool> {
        self.liveness_lock()
            .is_alive(process)
            .cannot(|| format!("test a lock on {:?}", self.path()))
    }

    pub fn mapping(&self) -> &Rc<Mapping> {
        &self.mapping
    }

    pub fn has_other_users(&self) -> Result<bool> {
        crate::os::byte_lock::is_any_taken(self.liveness_lock(), 1..1 << 31)
            .cannot(|| format!("test a lock on {:?}", self.path()))
    }

    pub fn view<T: Shared>(&self, offset: usize) -> Result<View<T>> {
        self.mapping.view(offset).ok_or_else(|| self.damaged("an offset is out of bounds"))
    }

    pub fn slice<T: Shared>(&self, offset: usize, count: usize) -> Result<View<[T]>> {
        self.mapping.slice(offset, count).ok_or_else(|| self.damaged("a size is out of bounds"))
    }

    /// How long to wait behind a process that is stopped.
    pub fn timeout(&self) -> std::time::Duration {
        self.dir.timeout
    }

    pub fn dir(&self) -> &Rc<SegmentDir> {
        &self.dir
    }

    pub fn file(&self) -> &OsStr {
        self.file_ref.name()
    }

    pub fn file_ref(&self) -> &FileRef {
        &self.file_ref
    }

    pub fn path(&self) -> &Path {
        self.file_ref.path()
    }

    #[cold]
    pub fn damaged(&self, symptom: &str) -> Error {
        damaged(self.path(), symptom)
    }
}
