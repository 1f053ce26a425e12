//! Marks of who holds what, kept where no deletion reaches them.
//!
//! A lock lives in a file or a semaphore set, and systemd's `RemoveIPC` deletes those under their
//! holders. A newcomer then makes a new one, a new *generation*, in which the lock looks free. So a
//! holder also sets a marker: an OFD read lock on one byte of a directory that stays, such as
//! `/dev/shm`. The byte's offset is a hash of the name above a hash of the generation. The kernel
//! drops it when its process ends.
//!
//! A holder sets its marker and *then* checks that its generation still exists. A newcomer opens its
//! generation and *then* looks for markers of any other. One of the two always sees the other.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, StatxAttributes, StatxFlags};
use rustix::io::Errno;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::byte_lock::{self, ByteLock};
use super::fork::{Epoch, PrivateFd};
use super::memory_folder;
use crate::Result;
use crate::error::Cannot;

const GENERATION_BITS: u32 = 24;
/// Together they stay clear of the sign of an offset.
const NAME_BITS: u32 = 38;

/// The markers of one namespace. A name is given as its hash.
pub struct Markers {
    directory: PrivateFd,
    path: PathBuf,
    /// Tells the namespace from others that use the same directory.
    seed: u64,
    epoch: Epoch,
    /// How often each byte is set here. The kernel neither counts nor reports a descriptor's own locks.
    own: Mutex<BTreeMap<u64, usize>>,
}

/// Set until it is dropped.
pub struct Marker {
    markers: Arc<Markers>,
    byte: u64,
}

impl Markers {
    /// For the files in `folder`. The directory is the nearest above it that is sticky or the root of
    /// a mount, since the folder's other parents may be deleted with it.
    pub fn above(folder: &Path) -> Result<Arc<Self>> {
        let folder = resolve(folder);
        let top = folder.ancestors().position(is_boundary).unwrap_or(usize::MAX - 1);
        let candidates = Vec::from_iter(folder.ancestors().take(top + 1));
        Self::on_first_of(candidates.into_iter().rev(), |directory| {
            xxh3_64(folder.strip_prefix(directory).unwrap_or(&folder).as_os_str().as_bytes())
        })
    }

    /// For the System V sets of a namespace.
    pub fn of_sets(namespace: &str) -> Result<Arc<Self>> {
        let ipc_namespace = fs::stat("/proc/self/ns/ipc").map_or(0, |stat| stat.st_ino);
        let seed = xxh3_64_with_seed(namespace.as_bytes(), ipc_namespace);
        Self::on_first_of(["/dev/shm", "/"].into_iter().map(Path::new), |_| seed)
    }

    fn on_first_of<'a>(
        candidates: impl Iterator<Item = &'a Path>,
        seed: impl FnOnce(&Path) -> u64,
    ) -> Result<Arc<Self>> {
        let mut outcome = Err(Errno::NOENT);
        let mut path = Path::new("/");
        for candidate in candidates {
            let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
            path = candidate;
            outcome = PrivateFd::open(|| fs::open(path, flags, Mode::empty()));
            if !matches!(outcome, Err(Errno::ACCESS | Errno::NOENT)) {
                break;
            }
        }
        Self::on(outcome, path, seed(path))
    }

    /// For a folder in memory, which nothing deletes. Nobody else sees them.
    pub fn unshared(folder: &Path) -> Result<Arc<Self>> {
        Self::on(memory_folder::new_file(), folder, 0)
    }

    fn on(opened: rustix::io::Result<PrivateFd>, path: &Path, seed: u64) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            directory: opened.cannot(|| format!("open the folder {}", path.display()))?,
            path: path.to_owned(),
            seed,
            epoch: Epoch::current(),
            own: Mutex::default(),
        }))
    }

    /// False in a forked child, which must open its own.
    pub fn is_mine(&self) -> bool {
        self.epoch.is_current()
    }

    pub fn set(self: &Arc<Self>, name: u64, generation: u64) -> Result<Marker> {
        let byte = self.byte_of(name, generation);
        let mut own = self.own();
        if !own.contains_key(&byte) {
            // Nothing can be in the way: a directory cannot be opened for a write lock.
            byte_lock::try_set(&self.directory, byte, ByteLock::Shared)
                .cannot(|| format!("lock a byte of {}", self.path.display()))?;
        }
        *own.entry(byte).or_default() += 1;
        Ok(Marker { markers: self.clone(), byte })
    }

    /// Both steps, for a process that has just taken the name in that generation. `None` when it must
    /// give it back, because an earlier holder may be left or the generation no longer `exists`.
    pub fn confirm_hold(
        self: &Arc<Self>,
        name: u64,
        generation: u64,
        exists: impl FnOnce() -> Result<bool>,
    ) -> Result<Option<Marker>> {
        if self.is_set_elsewhere(name, generation)? {
            return Ok(None);
        }
        let marker = self.set(name, generation)?;
        Ok(exists()?.then_some(marker))
    }

    /// Whether any process, this one too, has set the name's marker for a generation other than this.
    pub fn is_set_elsewhere(&self, name: u64, generation: u64) -> Result<bool> {
        let (all, byte) = (self.range_of(name), self.byte_of(name, generation));
        if self.own().range(all.clone()).any(|(other, _)| *other != byte) {
            return Ok(true);
        }
        let is_taken = |bytes| {
            byte_lock::is_any_taken(&self.directory, bytes)
                .cannot(|| format!("test a lock on {}", self.path.display()))
        };
        // The first test settles the usual case.
        Ok(is_taken(all.clone())? && (is_taken(all.start..byte)? || is_taken(byte + 1..all.end)?))
    }

    /// For how many generations any process, this one too, has set the name's marker.
    pub fn generations(&self, name: u64) -> Result<u64> {
        let taken = byte_lock::all_taken(&self.directory, self.range_of(name))
            .cannot(|| format!("test a lock on {}", self.path.display()))?;
        let mut bytes = BTreeSet::from_iter(taken);
        bytes.extend(self.own().range(self.range_of(name)).map(|(byte, _)| byte));
        Ok(bytes.len() as u64)
    }

    fn range_of(&self, name: u64) -> Range<u64> {
        let hash = xxh3_64_with_seed(&name.to_le_bytes(), self.seed) >> (u64::BITS - NAME_BITS);
        hash << GENERATION_BITS..(hash + 1) << GENERATION_BITS
    }

    fn byte_of(&self, name: u64, generation: u64) -> u64 {
        let hash = xxh3_64(&generation.to_le_bytes()) >> (u64::BITS - GENERATION_BITS);
        self.range_of(name).start + hash
    }

    fn own(&self) -> MutexGuard<'_, BTreeMap<u64, usize>> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // A forked child has none of these locks, and may have inherited the mutex locked.
        if !self.markers.is_mine() {
            return;
        }
        let mut own = self.markers.own();
        match own.get_mut(&self.byte) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                own.remove(&self.byte);
                let _ = byte_lock::try_set(&self.markers.directory, self.byte, ByteLock::Unlocked);
            }
        }
    }
}

/// Markers that are opened at their first use, and again after a fork.
#[derive(Default)]
pub struct PerProcess(RefCell<Option<Arc<Markers>>>);

impl PerProcess {
    pub fn get_or_open(&self, open: impl FnOnce() -> Result<Arc<Markers>>) -> Result<Arc<Markers>> {
        let mut kept = self.0.borrow_mut();
        match kept.as_ref().filter(|markers| markers.is_mine()) {
            Some(markers) => Ok(markers.clone()),
            None => Ok(kept.insert(open()?).clone()),
        }
    }

    pub fn forget(&self) {
        self.0.take();
    }
}

/// Follows the symbolic links in as much of the path as exists.
fn resolve(path: &Path) -> PathBuf {
    let resolved = |start: &Path| {
        let mut whole = start.canonicalize().ok()?;
        whole.extend(path.strip_prefix(start).ok()?);
        Some(whole)
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}

/// Above such a directory, the same path may lead another process to other files.
fn is_boundary(directory: &Path) -> bool {
    let Ok(found) = directory.metadata() else { return false };
    let parent = directory.parent().and_then(|parent| parent.metadata().ok());
    Mode::from_raw_mode(found.mode()).contains(Mode::SVTX)
        || parent.is_none_or(|parent| parent.dev() != found.dev())
        || fs::statx(CWD, directory, AtFlags::empty(), StatxFlags::empty())
            .is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}
