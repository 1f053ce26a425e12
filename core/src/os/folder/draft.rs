//! Atomic creation: a folder or file is prepared as a *draft* that nobody looks at, and then published
//! by `rename` or `link`. So it appears with its final owner and mode or not at all.

use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, Gid, Mode, OFlags, Uid};
use rustix::io::Errno;

use super::{FileRef, Folder};
use crate::Result;
use crate::error::Cannot;
use crate::os::fork::PrivateFd;
use crate::os::random;

impl Folder {
    /// A file without a name, which vanishes if this process dies before [`Self::publish`].
    pub fn draft(&self) -> Result<PrivateFd> {
        let mode = if self.group.is_some() { 0o660 } else { 0o600 };
        self.open_with(".".as_ref(), OFlags::TMPFILE | OFlags::RDWR, 0o600)
            .and_then(|fd| {
                if self.spec.in_memory().is_none() {
                    set_permissions(&fd, self.spec.access.owner(), self.group, mode)?;
                }
                Ok(fd)
            })
            .map_err(|cause| {
                self.failure(cause, format!("create a file in {}", self.spec.path.display()), None)
            })
    }

    /// Names a draft, unless a file has that name already.
    pub fn publish(&self, draft: impl AsFd, file: &OsStr) -> Result<()> {
        let source = format!("/proc/thread-self/fd/{}", draft.as_fd().as_raw_fd());
        let linked = match self.spec.in_memory() {
            Some(folder) => folder.link(draft, file),
            None => fs::linkat(CWD, source, &self.fd, file, AtFlags::SYMLINK_FOLLOW),
        };
        match linked {
            Ok(()) | Err(Errno::EXIST) => Ok(()),
            Err(error) => Err(error).cannot(|| format!("create {:?}", self.path_of(file))),
        }
    }

    /// Puts a draft in the place of `old`, which the caller has locked. The rename commits. A process
    /// that is killed before it leaves a file for the next one to remove.
    pub fn rename_over(&self, old: &FileRef, draft: impl AsFd) -> Result<()> {
        let staged = staging_name(old);
        self.remove_leftover_of(old)?;
        self.publish(draft, staged.as_ref())?;
        fs::renameat(&self.fd, &staged, &self.fd, old.name())
            .cannot(|| format!("replace {:?}", old.path()))
    }

    pub fn remove_leftover_of(&self, old: &FileRef) -> Result<()> {
        self.remove(staging_name(old).as_ref())
    }
}

fn staging_name(old: &FileRef) -> String {
    format!(".upgrade-{}", old.inode())
}

/// The rename commits. A process killed before it leaves an empty draft that nobody looks at.
pub fn create_folder(
    path: &Path,
    owner: u32,
    group: Option<u32>,
    mode: u32,
) -> rustix::io::Result<()> {
    let draft = path.with_file_name(format!(".rsipc-draft-{:016x}", random::token()[0]));
    fs::mkdir(&draft, Mode::RWXU)?;
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let published = fs::open(&draft, flags, Mode::empty())
        .and_then(|fd| set_permissions(fd, owner, group, mode))
        .and_then(|()| fs::renameat_with(CWD, &draft, CWD, path, fs::RenameFlags::NOREPLACE));
    published.or_else(|error| {
        let _ = fs::rmdir(&draft);
        if error == Errno::EXIST { Ok(()) } else { Err(error) }
    })
}

fn set_permissions(
    fd: impl AsFd,
    owner: u32,
    group: Option<u32>,
    mode: u32,
) -> rustix::io::Result<()> {
    fs::fchown(&fd, Some(Uid::from_raw(owner)), group.map(Gid::from_raw))?;
    fs::fchmod(&fd, Mode::from_raw_mode(mode))
}
