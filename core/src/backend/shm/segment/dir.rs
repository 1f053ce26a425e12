//! The folder of a namespace's segments, and the locks under which its entries change.
//!
//! | To | Take | Because |
//! |---|---|---|
//! | link a new file | the folder's `flock`, shared | A build of format version 1 takes it exclusively, and then unlinks whatever it has found missing or retired. |
//! | unlink or replace a file | that, and the file's `flock`, exclusively | Otherwise its successor could be unlinked in its place. |
//!
//! So a process that is stopped here holds up one name at most.

use std::ffi::OsStr;
use std::os::fd::AsFd;
use std::time::Duration;

use super::budget::{Budget, Priority};
use crate::Result;
use crate::dsn::Dsn;
use crate::inventory::StorageReport;
use crate::os::folder::{DirSpec, FileRef, Folder};

pub struct SegmentDir {
    pub spec: DirSpec,
    /// How long to wait behind a process that is stopped in the middle of a write.
    pub timeout: Duration,
    budget: Budget,
}

impl SegmentDir {
    pub fn new(spec: DirSpec, dsn: &mut Dsn) -> Result<Self> {
        Ok(Self { spec, timeout: dsn.take_timeout()?, budget: Budget::take_from(dsn)? })
    }

    /// Why [`Self::allows`] refuses, and what to do about it. It lacks its full stop.
    pub fn lack_of_room(&self) -> String {
        let (path, max_size) = (&self.spec.path, self.max_size().unwrap_or(0));
        format!(
            "The namespace {path:?} has reached its max_size of {max_size} bytes, or its file system \
             is full. Raise max_size in the DSN, enlarge that file system (Docker: --shm-size)"
        )
    }

    pub fn max_size(&self) -> Result<u64> {
        self.budget.max_size(&self.spec)
    }

    pub fn usage(&self) -> Result<StorageReport> {
        self.budget.usage(&self.spec)
    }

    pub(super) fn allows(&self, bytes: usize, priority: Priority) -> Result<bool> {
        self.budget.allows(&self.spec, bytes as u64, priority)
    }

    pub(super) fn reserves(&self, used: u64, bytes: usize, priority: Priority) -> Result<bool> {
        self.budget.reserves(&self.spec, used, bytes as u64, priority)
    }

    /// The first to publish a name wins.
    pub(super) fn publish(&self, folder: &Folder, draft: impl AsFd, file: &OsStr) -> Result<()> {
        let _folder_lock = folder.lock_shared(self.timeout)?;
        folder.publish(draft, file)
    }

    /// Runs `change` while nobody else can unlink or replace the file. `None` when that has happened.
    pub fn while_in_place<T>(
        &self,
        opened: impl AsFd,
        file: &FileRef,
        change: impl FnOnce(&Folder) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(folder) = self.spec.open_existing()? else { return Ok(None) };
        let _folder_lock = folder.lock_shared(self.timeout)?;
        let _file_lock = folder.lock_file(opened, self.timeout)?;
        file.is_in_place().then(|| change(&folder)).transpose()
    }
}
