//! Telling whether a path still leads to the file that was opened by it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustix::fs::{self, Stat};
use rustix::io::Errno;

use super::Folder;
use crate::os::memory_folder::MemoryFolder;

/// A device and an inode number.
pub(super) type FileId = (u64, u64);

pub(super) fn id_of(stat: &Stat) -> FileId {
    (stat.st_dev, stat.st_ino)
}

/// A file that was opened, and the path by which it was.
#[derive(Clone)]
pub struct FileRef {
    path: PathBuf,
    file: FileId,
    folder: FileId,
    in_memory: Option<MemoryFolder>,
}

impl Folder {
    /// For a file that [`Self::open`] gave.
    pub fn file_ref(&self, file: &OsStr, stat: &Stat) -> FileRef {
        let in_memory = self.spec.in_memory().cloned();
        FileRef { path: self.path_of(file), file: id_of(stat), folder: self.id, in_memory }
    }
}

impl FileRef {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().expect("a file is in a folder")
    }

    pub fn name(&self) -> &OsStr {
        self.path.file_name().expect("a file has a name")
    }

    pub fn is_in_memory(&self) -> bool {
        self.in_memory.is_some()
    }

    pub fn inode(&self) -> u64 {
        self.file.1
    }

    /// Whether the path still names the file. A process that may no longer look into the folder has
    /// either dropped its privileges, or met another user's folder of the same name.
    pub fn is_in_place(&self) -> bool {
        if let Some(folder) = &self.in_memory {
            return folder.stat(self.name()).is_ok_and(|found| id_of(&found) == self.file);
        }
        leads_to(&self.path, self.file)
            .or_else(|| leads_to(self.folder(), self.folder))
            .unwrap_or(true)
    }
}

/// `None` when this process cannot tell.
pub(super) fn leads_to(path: &Path, id: FileId) -> Option<bool> {
    match fs::stat(path) {
        Ok(found) => Some(id_of(&found) == id),
        Err(error) => matches!(error, Errno::NOENT | Errno::NOTDIR).then_some(false),
    }
}
