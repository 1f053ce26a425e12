//! A namespace's folder, and the files in it. No symbolic link inside is followed.

mod draft;
mod failure;
mod file_ref;
mod lock;
mod spec;

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

pub use self::draft::create_folder;
pub use self::file_ref::FileRef;
use self::file_ref::{FileId, leads_to};
pub use self::lock::{FlockGuard, try_flock};
pub use self::spec::{DirSpec, Trust};
use super::access::{ROOT, current_user};
use super::fork::PrivateFd;
use super::memory_folder;
use super::remedy::Object;
use crate::Result;
use crate::error::Cannot;

pub struct Folder {
    fd: OwnedFd,
    spec: DirSpec,
    group: Option<u32>,
    is_open_to_all: bool,
    owner: u32,
    id: FileId,
}

impl Folder {
    pub fn path_of(&self, file: &OsStr) -> PathBuf {
        self.spec.path.join(file)
    }

    /// `None` when there is no such file.
    pub fn open(&self, file: &OsStr) -> Result<Option<(PrivateFd, Stat)>> {
        let what = || format!("open {:?}", self.path_of(file));
        let opened = match self.open_with(file, OFlags::RDWR, 0) {
            Err(Errno::ACCESS | Errno::ROFS) if self.spec.trust == Trust::AsFound => {
                self.open_with(file, OFlags::RDONLY, 0)
            }
            opened => opened,
        };
        let fd = match opened {
            Err(Errno::NOENT) => return Ok(None),
            Err(Errno::LOOP) => return Err("it is a symbolic link").cannot(what),
            opened => opened.map_err(|cause| self.failure(cause, what(), Some(file)))?,
        };
        let stat = fs::fstat(&fd).cannot(what)?;
        if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile {
            return Err("it is not a regular file").cannot(what);
        }
        if self.is_open_to_all && self.spec.trust != Trust::AsFound {
            let shared_with = self.spec.access.group.map(|_| stat.st_gid);
            let path = self.path_of(file);
            self.spec.access.check_existing(Object::File(&path), stat.st_uid, shared_with)?;
        }
        Ok(Some((fd, stat)))
    }

    fn open_with(&self, file: &OsStr, flags: OFlags, mode: u32) -> rustix::io::Result<PrivateFd> {
        if let Some(folder) = self.spec.in_memory() {
            // A draft, or the folder itself for a lock that no other process could be in the way of.
            return if file == "." { memory_folder::new_file() } else { folder.open(file) };
        }
        // Without NONBLOCK, a FIFO in the file's place would block for ever.
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
        PrivateFd::open(|| fs::openat(&self.fd, file, flags, Mode::from_raw_mode(mode)))
    }

    /// Creates an empty file, unless it exists.
    pub fn create(&self, file: &OsStr) -> Result<()> {
        let acts_for_another = current_user() == ROOT && self.spec.access.owner() != ROOT;
        if acts_for_another || self.group.is_some() {
            return self.publish(self.draft()?, file);
        }
        // Other programs expect of a shared file what `fopen` would have made.
        let mode = if self.spec.trust == Trust::AsFound { 0o666 } else { 0o600 };
        match self.open_with(file, OFlags::CREATE | OFlags::EXCL, mode) {
            Ok(_) | Err(Errno::EXIST) => Ok(()),
            Err(cause) => {
                Err(self.failure(cause, format!("create {:?}", self.path_of(file)), Some(file)))
            }
        }
    }

    pub fn remove(&self, file: &OsStr) -> Result<()> {
        let unlinked = match self.spec.in_memory() {
            Some(folder) => folder.unlink(file),
            None => fs::unlinkat(&self.fd, file, AtFlags::empty()),
        };
        match unlinked {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(cause) => {
                Err(self.failure(cause, format!("remove {:?}", self.path_of(file)), None))
            }
        }
    }

    /// Whether the folder itself was deleted or moved away.
    pub fn is_gone(&self) -> bool {
        self.spec.in_memory().is_none() && leads_to(&self.spec.path, self.id) == Some(false)
    }

    pub fn files(&self) -> Result<Vec<std::ffi::OsString>> {
        if let Some(folder) = self.spec.in_memory() {
            return Ok(folder.files());
        }
        std::fs::read_dir(&self.spec.path)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect())
            .cannot(|| format!("list {}", self.spec.path.display()))
    }

    /// What the files in it take together.
    pub fn allocated_bytes(&self) -> Result<u64> {
        let stat = |file: &std::ffi::OsString| match self.spec.in_memory() {
            Some(folder) => folder.stat(file),
            None => fs::statat(&self.fd, file, AtFlags::SYMLINK_NOFOLLOW),
        };
        Ok(self.files()?.iter().flat_map(stat).map(|stat| stat.st_blocks as u64 * 512).sum())
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> Result<()> {
        fs::renameat(&self.fd, from, &self.fd, to)
            .cannot(|| format!("rename {:?}", self.path_of(from)))
    }

    /// Puts its entries on the disk.
    pub fn sync(&self) -> Result<()> {
        fs::fsync(self.open_itself()?).cannot(|| format!("sync {}", self.spec.path.display()))
    }

    /// The same for every path that leads to it, in any container.
    pub fn id(&self) -> u64 {
        self.id.0.rotate_left(32) ^ self.id.1 << 1
    }

    pub fn open_itself(&self) -> Result<PrivateFd> {
        let what = || format!("lock the folder {}", self.spec.path.display());
        let opened = self.open_with(".".as_ref(), OFlags::DIRECTORY, 0);
        opened.map_err(|cause| self.failure(cause, what(), None))
    }
}
