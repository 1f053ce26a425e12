//! One open lock file.
//!
//! The only way to learn that a file is not locked is to lock it. So that such a look never makes
//! someone else's attempt fail, the looker closes a *gate* first: a byte lock, which is independent
//! of `flock`. An attempt that fails is made again with the gate held open.

use std::ffi::{OsStr, OsString};
use std::rc::Rc;
use std::time::Duration;

use rustix::fs::{FlockOperation, Stat, flock, major, minor};

use crate::error::Cannot;
use crate::hold::Holder;
use crate::os::byte_lock::{self, ByteLock};
use crate::os::folder::{Folder, leads_to, try_flock};
use crate::os::fork::PrivateFd;
use crate::{Result, wait};

/// Far from where other programs lock ranges of a shared file.
const GATE: u32 = u32::MAX;
/// Past this, whoever is at the gate is taken to be stopped, and we go on without it.
const GATE_PATIENCE: Duration = Duration::from_millis(100);

pub struct LockFile {
    fd: PrivateFd,
    stat: Stat,
    folder: Rc<Folder>,
    file: OsString,
}

impl LockFile {
    pub fn open(folder: &Rc<Folder>, file: &OsStr) -> Result<Option<Self>> {
        Ok(folder.open(file)?.map(|(fd, stat)| Self {
            fd,
            stat,
            folder: folder.clone(),
            file: file.to_owned(),
        }))
    }

    /// A lock on a file that was deleted excludes nobody.
    pub fn is_in_place(&self) -> bool {
        leads_to(&self.folder.path_of(&self.file), &self.stat)
    }

    pub fn try_lock(&self, exclusive: bool) -> Result<bool> {
        Ok(self.flock(exclusive)? || self.at_gate(ByteLock::Shared, || self.flock(exclusive))?)
    }

    /// Closing would not be enough while a child is between `fork` and `exec`.
    pub fn unlock(&self) {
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
            self.look(|| if self.flock(true)? { delete() } else { Ok(()) })
        };
        self.unlock();
        deleted
    }

    pub fn holders(self) -> Result<Vec<Holder>> {
        let Some(shared) =
            self.look(|| if self.flock(true)? { Ok(None) } else { self.flock(false).map(Some) })?
        else {
            return Ok(Vec::new());
        };
        let mut pids: Vec<_> = self.visible_pids().into_iter().map(Some).collect();
        if pids.is_empty() {
            pids.push(None);
        }
        Ok(pids
            .into_iter()
            .map(|pid| Holder { pid, shared, permits: 1, ..Holder::default() })
            .collect())
    }

    /// The kernel leaves out processes in other PID namespaces.
    fn visible_pids(&self) -> Vec<u32> {
        let (device, inode) = (self.stat.st_dev, self.stat.st_ino);
        let identity = format!("{:02x}:{:02x}:{inode}", major(device), minor(device));
        let locks = std::fs::read_to_string("/proc/locks").unwrap_or_default();
        let pid_in = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "FLOCK", _, _, pid, file, ..] if file == identity => pid.parse().ok(),
            _ => None,
        };
        locks.lines().filter_map(pid_in).collect()
    }

    /// Whatever `look` locks is unlocked before the gate opens again.
    fn look<T>(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        self.at_gate(ByteLock::Exclusive, || {
            let seen = look();
            self.unlock();
            seen
        })
    }

    fn at_gate<T>(&self, lock: ByteLock, action: impl FnOnce() -> Result<T>) -> Result<T> {
        // A file that we may only read cannot be gated exclusively, which is no reason to fail.
        let is_settled = || byte_lock::try_set(&self.fd, GATE, lock).unwrap_or(true);
        wait::briefly(GATE_PATIENCE, || Ok(is_settled().then_some(())))?;
        let outcome = action();
        let _ = byte_lock::try_set(&self.fd, GATE, ByteLock::Unlocked);
        outcome
    }

    fn flock(&self, exclusive: bool) -> Result<bool> {
        try_flock(&self.fd, exclusive)
            .cannot(|| format!("lock {:?}", self.folder.path_of(&self.file)))
    }
}
