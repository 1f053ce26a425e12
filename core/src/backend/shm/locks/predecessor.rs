//! The version 1 file that a lock table has replaced. It keeps a second name for as long as a process
//! may have a bound hold in it, because only that file shows the release, or the process's death.

use std::ffi::OsString;
use std::sync::atomic::Ordering::SeqCst;

use super::storage::LockStorage;
use super::version1::{HoldFate, Version1};
use crate::Result;
use crate::error::Cannot;
use crate::os::fork::PrivateFd;
use crate::os::mapping::Mapping;

/// With the inode, so that a file left by an earlier table is never taken for it.
pub fn file_name(inode: u64) -> OsString {
    format!("locks.v1.{inode}").into()
}

/// Opened for each question, so that no process keeps its memory after it is removed.
pub struct Predecessor {
    pub table: Version1,
    file: PrivateFd,
}

impl Predecessor {
    /// `None` when there is none, or none any more.
    #[cold]
    pub fn open(storage: &LockStorage) -> Result<Option<Self>> {
        let name = file_name(storage.header.predecessor.load(SeqCst));
        let Some(folder) = storage.segment.dir().spec.open_existing()? else { return Ok(None) };
        let Some((file, stat)) = folder.open(&name)? else { return Ok(None) };
        let mapping = Mapping::new(&file, stat.st_size as usize)
            .cannot(|| format!("map {:?}", folder.path_of(&name)))?;
        Ok(Version1::new(&mapping).map(|table| Self { table, file }))
    }

    /// What has become of a bound hold that the table inherited.
    #[cold]
    pub fn fate_of(storage: &LockStorage, reference: u64) -> Result<HoldFate> {
        Self::open(storage)?.map_or(Ok(HoldFate::Ended), |it| it.table.fate_of(reference, &it.file))
    }
}
