//! One open lock file.
//!
//! Byte locks, which are independent of `flock`, do two jobs beside it. A holder sets a *mark*, so
//! that others can see the hold without locking anything. And a shared holder that locks the file
//! exclusively to delete it closes a *gate* first: an attempt that fails is made again with the gate
//! held open, so that the deletion never makes it fail.

use std::ffi::{OsStr, OsString};
use std::rc::Rc;
use std::time::Duration;

use rustix::fs::{FlockOperation, Stat, flock, major, minor};

use crate::Result;
use crate::error::Cannot;
use crate::os::byte_lock::{self, ByteLock};
use crate::os::folder::{FileRef, Folder, try_flock};
use crate::os::fork::PrivateFd;
use crate::runtime::wait;
use crate::sync::Holder;

/// Far from where other programs lock ranges of a shared file.
const GATE: u32 = u32::MAX;
const EXCLUSIVE_MARK: u32 = GATE - 1;
const SHARED_MARK: u32 = GATE - 2;
/// Past this, whoever is at the gate is taken to be stopped, and we go on without it.
const GATE_TIMEOUT: Duration = Duration::from_millis(100);

pub struct LockFile {
    fd: PrivateFd,
    stat: Stat,
    pub file_ref: FileRef,
    folder: Rc<Folder>,
    file: OsString,
}

impl LockFile {
    pub fn open(folder: &Rc<Folder>, file: &OsStr) -> Result<Option<Self>> {
        Ok(folder.open(file)?.map(|(fd, stat)| Self {
            fd,
            file_ref: folder.file_ref(file, &stat),
            stat,
            folder: folder.clone(),
            file: file.to_owned(),
        }))
    }

    /// A lock on a file that was deleted excludes nobody.
    pub fn is_in_place(&self) -> bool {
        self.file_ref.is_in_place()
    }

    pub fn try_lock(&self, exclusive: bool) -> Result<bool> {
        let is_locked =
            self.flock(exclusive)? || self.at_gate(ByteLock::Shared, || self.flock(exclusive))?;
        if is_locked {
            let mark = if exclusive { EXCLUSIVE_MARK } else { SHARED_MARK };
            let _ = byte_lock::try_set(&self.fd, mark, ByteLock::Shared);
        }
        Ok(is_locked)
    }

    /// Closing would not be enough while a child is between `fork` and `exec`.
    pub fn unlock(&self) {
        for mark in [EXCLUSIVE_MARK, SHARED_MARK] {
            let _ = byte_lock::try_set(&self.fd, mark, ByteLock::Unlocked);
        }
        let _ = flock(&self.fd, FlockOperation::Unlock);
    }

    /// Only an exclusive holder deletes the file: anyone who locks it afterwards sees that it is
    /// gone, and starts again. A holder that is killed leaves it for the name's next user.
    pub fn unlock_and_delete(&self, is_exclusive: bool) -> Result<()> {
        let delete = || if self.is_in_place() { self.folder.remove(&self.file) } else { Ok(()) };
        let deleted = if is_exclusive {
            delete()
        } else {
            self.unlock();
            self.at_gate(ByteLock::Exclusive, || {
                let deleted = if self.flock(true)? { delete() } else { Ok(()) };
                self.unlock();
                deleted
            })
        };
        self.unlock();
        deleted
    }

    pub fn holders(self) -> Result<Vec<Holder>> {
        let holder = |pid, shared| Holder { pid, shared, permits: 1, ..Holder::default() };
        let mut holders = Vec::from_iter(
            self.listed_holders().into_iter().map(|(pid, shared)| holder(Some(pid), shared)),
        );
        for (mark, shared) in [(EXCLUSIVE_MARK, false), (SHARED_MARK, true)] {
            let test = || format!("test a lock on {:?}", self.folder.path_of(&self.file));
            if holders.is_empty() && byte_lock::is_taken(&self.fd, mark).cannot(test)? {
                holders.push(holder(None, shared));
            }
        }
        Ok(holders)
    }

    /// Each one's PID, and whether it shares. The kernel leaves out other PID namespaces.
    fn listed_holders(&self) -> Vec<(u32, bool)> {
        let (device, inode) = (self.stat.st_dev, self.stat.st_ino);
        let identity = format!("{:02x}:{:02x}:{inode}", major(device), minor(device));
        let locks = std::fs::read_to_string("/proc/locks").unwrap_or_default();
        let holder_in = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "FLOCK", _, mode, pid, file, ..] if file == identity => {
                Some((pid.parse().ok()?, mode == "READ"))
            }
            _ => None,
        };
        locks.lines().filter_map(holder_in).collect()
    }

    fn at_gate<T>(&self, lock: ByteLock, action: impl FnOnce() -> Result<T>) -> Result<T> {
        // A file that we may only read cannot be gated exclusively, which is no reason to fail.
        let is_settled = || byte_lock::try_set(&self.fd, GATE, lock).unwrap_or(true);
        wait::poll_until(GATE_TIMEOUT, || Ok(is_settled().then_some(())))?;
        let outcome = action();
        let _ = byte_lock::try_set(&self.fd, GATE, ByteLock::Unlocked);
        outcome
    }

    fn flock(&self, exclusive: bool) -> Result<bool> {
        try_flock(&self.fd, exclusive)
            .cannot(|| format!("lock {:?}", self.folder.path_of(&self.file)))
    }
}
