//! Failure detection by file locks, as in shared memory: a running job names a byte of the data folder,
//! and has a worker for as long as that byte is locked.
//!
//! The folder serves better than a segment. It outlasts a deletion in `/dev/shm`, all who can reach
//! the jobs see it, and after a reboot no byte is locked.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use crate::Result;
use crate::backend::queue_control::ControlProvider;
use crate::error::Cannot;
use crate::name::Name;
use crate::os::byte_lock::{self, ByteLock};
use crate::os::folder::Folder;
use crate::os::fork::{Epoch, PrivateFd};
use crate::os::random;

/// Each delivery has its own byte, so that it can end with no write. But the kernel searches a file's
/// locks one by one, so past this many, a process's deliveries share one.
const MOST_LOCKS: usize = 32;

/// Marks a worker that took its job from shared memory, before the queue moved to disk.
pub const OLD_WORKER: i64 = 1 << 62;

pub struct Workers {
    folder: PrivateFd,
    folder_id: u64,
    epoch: Epoch,
    controls: Rc<dyn ControlProvider>,
    /// The kernel does not report a descriptor's own locks.
    mine: RefCell<BTreeMap<i64, Weak<WorkerLock>>>,
}

pub struct WorkerLock {
    pub byte: i64,
    workers: Rc<Workers>,
}

impl Workers {
    pub fn in_folder(folder: &Folder, controls: Rc<dyn ControlProvider>) -> Result<Self> {
        Ok(Self {
            folder: folder.open_itself()?,
            folder_id: folder.id(),
            epoch: Epoch::current(),
            mine: RefCell::default(),
            controls,
        })
    }

    pub fn serves(&self, folder: &Folder) -> bool {
        self.epoch.is_current() && self.folder_id == folder.id()
    }

    pub fn lock(self: &Rc<Self>) -> Result<Rc<WorkerLock>> {
        let mut mine = self.mine.borrow_mut();
        if mine.len() >= MOST_LOCKS
            && let Some(shared) = mine.values().find_map(Weak::upgrade)
        {
            return Ok(shared);
        }
        let byte = random::token()[0] >> 2;
        byte_lock::try_set(&self.folder, byte, ByteLock::Shared)
            .cannot(|| "lock a byte of the queues' folder".into())?;
        let lock = Rc::new(WorkerLock { byte: byte as i64, workers: self.clone() });
        mine.insert(lock.byte, Rc::downgrade(&lock));
        Ok(lock)
    }

    /// A stopped process is alive.
    pub fn is_alive(&self, queue: &Name, byte: i64) -> Result<bool> {
        if byte >= OLD_WORKER {
            return self.controls.is_old_worker_alive(queue, byte as u32);
        }
        let start = byte as u64;
        Ok(self.mine.borrow().contains_key(&byte)
            || byte_lock::is_any_taken(&self.folder, start..start + 1)
                .cannot(|| "test a lock on the queues' folder".into())?)
    }
}

impl Drop for WorkerLock {
    fn drop(&mut self) {
        let Workers { folder, epoch, mine, .. } = &*self.workers;
        mine.borrow_mut().remove(&self.byte);
        if epoch.is_current() {
            let _ = byte_lock::try_set(folder, self.byte as u64, ByteLock::Unlocked);
        }
    }
}
