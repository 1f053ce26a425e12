//! A folder that only this process has: names for files from `memfd_create`. No file system shows
//! them, so they go with the process however it ends. A forked child finds the folder empty.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Debug};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustix::fs::{MemfdFlags, Stat, fstat, memfd_create};
use rustix::io::{Errno, Result};

use super::fork::{PrivateFd, ProcessLocal};

type Files = ProcessLocal<BTreeMap<OsString, PrivateFd>>;

/// Its files go with the last clone.
#[derive(Clone)]
pub struct MemoryFolder(Arc<Files>);

static NAMED: Mutex<BTreeMap<String, Weak<Files>>> = Mutex::new(BTreeMap::new());

impl MemoryFolder {
    /// The same for every thread.
    pub fn named(name: &str) -> Self {
        let mut named = NAMED.lock().unwrap_or_else(PoisonError::into_inner);
        named.retain(|_, files| files.strong_count() > 0);
        Self(named.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let files = Arc::new(Files::new());
            named.insert(name.to_owned(), Arc::downgrade(&files));
            files
        }))
    }

    pub fn open(&self, file: &OsStr) -> Result<PrivateFd> {
        self.0.lock().get(file).ok_or(Errno::NOENT)?.reopen()
    }

    pub fn stat(&self, file: &OsStr) -> Result<Stat> {
        fstat(self.0.lock().get(file).ok_or(Errno::NOENT)?)
    }

    pub fn link(&self, draft: impl AsFd, file: &OsStr) -> Result<()> {
        let mut files = self.0.lock();
        if files.contains_key(file) {
            return Err(Errno::EXIST);
        }
        files.insert(file.to_owned(), PrivateFd::open_again(draft)?);
        Ok(())
    }

    pub fn unlink(&self, file: &OsStr) -> Result<()> {
        self.0.lock().remove(file).map(drop).ok_or(Errno::NOENT)
    }

    pub fn files(&self) -> Vec<OsString> {
        self.0.lock().keys().cloned().collect()
    }
}

/// An empty file without a name.
pub fn new_file() -> Result<PrivateFd> {
    PrivateFd::open(|| memfd_create("rsipc", MemfdFlags::CLOEXEC))
}

impl PartialEq for MemoryFolder {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for MemoryFolder {}

impl Debug for MemoryFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MemoryFolder")
    }
}
