//! Which processes work on each queue of a local namespace. Each sets a [marker](crate::os::markers),
//! which needs no file of the queue, and which the kernel drops when the process ends.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::Result;
use crate::os::folder::DirSpec;
use crate::os::markers::{Marker, Markers};
use crate::queue::{WorkerSign, worker_name};

/// Keeps these markers apart from those of locks.
const SEED: u64 = u64::from_le_bytes(*b"workers ");

pub struct Roster {
    folder: DirSpec,
    /// Open only while this process is a worker.
    markers: RefCell<Weak<Markers>>,
}

impl WorkerSign for Marker {}

impl Roster {
    pub fn of(folder: DirSpec) -> Self {
        Self { folder, markers: RefCell::default() }
    }

    pub fn join(&self, queue: &[u8]) -> Option<Box<dyn WorkerSign>> {
        let (name, process) = (xxh3_64_with_seed(queue, SEED), xxh3_64(&worker_name()));
        Some(Box::new(self.markers().ok()?.set(name, process).ok()?))
    }

    /// `None` when the kernel would not tell.
    pub fn count(&self, queue: &[u8]) -> Option<u64> {
        self.markers().ok()?.generations(xxh3_64_with_seed(queue, SEED)).ok()
    }

    fn markers(&self) -> Result<Arc<Markers>> {
        if let Some(open) = self.markers.borrow().upgrade().filter(|open| open.is_mine()) {
            return Ok(open);
        }
        let markers = match self.folder.in_memory() {
            Some(_) => Markers::unshared(&self.folder.path)?,
            None => Markers::above(&self.folder.path)?,
        };
        self.markers.replace(Arc::downgrade(&markers));
        Ok(markers)
    }
}
