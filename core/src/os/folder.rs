//! A namespace's folder, with atomic creation: a folder or file is prepared as a *draft* that nobody
//! looks at, and then published by `rename` or `link`. So it appears with its final owner and mode or
//! not at all. No symbolic link inside is followed.

use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{self, AtFlags, CWD, FileType, FlockOperation, Gid, Mode, OFlags, Stat, Uid};
use rustix::io::Errno;

use super::access::{Access, ROOT, current_user, denied};
use super::deadline::poll_until;
use super::fork::PrivateFd;
use super::memory_folder::{self, MemoryFolder};
use super::random;
use super::remedy::{self, Object};
use crate::error::Cannot;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    /// In a folder that anyone can write to, so it must not be a link either.
    Public,
    /// At a path that the user chose.
    Chosen,
    /// Shared with other programs: the permissions of what exists decide.
    AsFound,
    /// In this process's memory. The path only names it in messages.
    Private(MemoryFolder),
}

/// Where a folder is, and whose it must be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirSpec {
    pub path: PathBuf,
    pub access: Access,
    pub trust: Trust,
}

impl DirSpec {
    pub fn in_memory(&self) -> Option<&MemoryFolder> {
        if let Trust::Private(folder) = &self.trust { Some(folder) } else { None }
    }

    /// Creates the folder and its parents if they are missing.
    pub fn open(&self) -> Result<Folder> {
        if let Some(folder) = self.open_existing()? {
            return Ok(folder);
        }
        let path = self.path.display();
        match self.create() {
            Err(Errno::ACCESS) => {
                let command = self.access.with_grantee(|to| remedy::make_folder(&self.path, to));
                let fix = remedy::as_root(&command);
                let problem = format!("this user may not create it. To fix that, {fix}");
                return Err(denied(Object::Folder(&self.path), problem));
            }
            created => created.cannot(|| format!("create the folder {path}"))?,
        }
        self.open_existing()?.ok_or(Errno::NOENT).cannot(|| format!("open the folder {path}"))
    }

    pub fn open_existing(&self) -> Result<Option<Folder>> {
        let what = Object::Folder(&self.path);
        if self.in_memory().is_some() {
            // No folder, so that whatever is not redirected to memory fails.
            let fd = eventfd(0, EventfdFlags::CLOEXEC).cannot(|| format!("open {what}"))?;
            let (spec, owner) = (self.clone(), current_user());
            return Ok(Some(Folder {
                fd,
                spec,
                group: None,
                is_open_to_all: false,
                owner,
                id: (0, 0),
            }));
        }
        if self.trust != Trust::AsFound {
            self.access.check_caller(what)?;
        }
        let mut flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        flags.set(OFlags::NOFOLLOW, self.trust == Trust::Public);
        let fd = match fs::open(&self.path, flags, Mode::empty()) {
            Err(Errno::NOENT) => return Ok(None),
            Err(Errno::ACCESS) => return Err(denied(what, way_through(&self.path))),
            opened => opened.cannot(|| format!("open {what}"))?,
        };
        let stat = fs::fstat(&fd).cannot(|| format!("examine {what}"))?;
        let is_open_to_all = stat.st_mode & 0o002 != 0;
        let shared_with = (stat.st_mode & 0o070 == 0o070).then_some(stat.st_gid);
        if self.trust != Trust::AsFound {
            let is_ours = matches!(stat.st_mode & 0o7777, 0o700 | 0o2770);
            let what = match is_ours || self.trust == Trust::Public {
                true => what,
                false => Object::ForeignFolder(&self.path),
            };
            // All may write to `/tmp`, which does not make it a group's.
            let shared_with =
                shared_with.filter(|_| self.access.group.is_some() || !is_open_to_all);
            self.access.check_existing(what, stat.st_uid, shared_with)?;
        }
        // The owner of a group's folder must not lock the group out by omitting the option.
        let inherited =
            shared_with.filter(|_| Mode::from_raw_mode(stat.st_mode).contains(Mode::SGID));
        Ok(Some(Folder {
            fd,
            spec: self.clone(),
            group: self.access.group.or(inherited),
            is_open_to_all,
            owner: stat.st_uid,
            id: id_of(&stat),
        }))
    }

    /// Of the file system that the folder is on, or would be made on.
    pub fn space(&self) -> Result<Space> {
        if self.in_memory().is_some() {
            return Ok(Space { total: u64::MAX, available: u64::MAX });
        }
        let mut found = self.path.ancestors().map(fs::statvfs);
        let found = found.find(|it| !matches!(it, Err(Errno::NOENT))).unwrap_or(Err(Errno::NOENT));
        let found = found.cannot(|| format!("examine the folder {}", self.path.display()))?;
        // A tmpfs without a limit reports no blocks at all.
        let bytes =
            |blocks: u64| if found.f_blocks == 0 { u64::MAX } else { blocks * found.f_frsize };
        Ok(Space { total: bytes(found.f_blocks), available: bytes(found.f_bavail) })
    }

    fn create(&self) -> rustix::io::Result<()> {
        let missing: Vec<_> =
            self.path.ancestors().skip(1).take_while(|path| !path.exists()).collect();
        for parent in missing.into_iter().rev() {
            create_folder(parent, current_user(), None, 0o755)?;
        }
        let mode = if self.access.group.is_some() { 0o2770 } else { 0o700 };
        create_folder(&self.path, self.access.owner(), self.access.group, mode)
    }
}

/// Names the first folder on the way to `path` that this process may not enter, and the fix.
fn way_through(path: &Path) -> String {
    let closed = path.ancestors().skip(1).filter(|parent| !may(parent, fs::Access::EXEC_OK)).last();
    let closed = closed.unwrap_or(path);
    let fix = remedy::chmod("a+x", closed);
    format!("this user may not enter {closed:?}. Choose a folder elsewhere, or {fix}")
}

fn may(path: &Path, access: fs::Access) -> bool {
    fs::accessat(CWD, path, access, AtFlags::EACCESS) != Err(Errno::ACCESS)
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

    /// For a file that [`Self::open`] gave.
    pub fn file_ref(&self, file: &OsStr, stat: &Stat) -> FileRef {
        let in_memory = self.spec.in_memory().cloned();
        FileRef { path: self.path_of(file), file: id_of(stat), folder: self.id, in_memory }
    }

    /// "Cannot {action}", with the fix where the cause has one.
    #[cold]
    fn failure(&self, cause: Errno, action: String, file: Option<&OsStr>) -> Error {
        let fix = match cause {
            Errno::ACCESS => format!(". To fix that, {}", self.way_to(file)),
            Errno::OPNOTSUPP => {
                ". Its file system lacks O_TMPFILE, as NFS and all of gVisor's do. \
                                 Choose another folder, or use Redis"
                    .into()
            }
            _ => String::new(),
        };
        Error::backend(format!("Cannot {action}: {cause}{fix}"))
    }

    fn way_to(&self, file: Option<&OsStr>) -> String {
        let (folder, file) = (&self.spec.path, file.map(|file| self.path_of(file)));
        let is_as_found = self.spec.trust == Trust::AsFound;
        let can_enter = may(folder, fs::Access::EXEC_OK);
        match file {
            Some(file) if file.exists() && is_as_found => remedy::chmod("a+r", &file),
            Some(file) if file.exists() => {
                let access = Access { group: self.group, ..self.spec.access };
                access.with_grantee(|to| Object::File(&file).grant(to, &[]))
            }
            _ if self.owner == current_user() => remedy::chmod("u+rwx", folder),
            Some(_) if !can_enter => remedy::chmod("a+x", folder),
            Some(file) if is_as_found => {
                remedy::as_root(&format!("install -m 644 /dev/null {}", remedy::quote_path(&file)))
            }
            _ => self.spec.access.with_grantee(|to| Object::ForeignFolder(folder).grant(to, &[])),
        }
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

    /// Puts a draft in the place of `old`, which the caller has locked. The rename commits. A process
    /// that is killed before it leaves a file for the next one to remove.
    pub fn rename_over(&self, old: &FileRef, draft: impl AsFd) -> Result<()> {
        let staged = staging_name(old);
        self.remove_leftover_of(old)?;
        self.publish(draft, staged.as_ref())?;
        fs::renameat(&self.fd, &staged, &self.fd, old.name())
            .cannot(|| format!("replace {:?}", old.path))
    }

    pub fn remove_leftover_of(&self, old: &FileRef) -> Result<()> {
        self.remove(staging_name(old).as_ref())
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

    pub fn lock_shared(&self, timeout: Duration) -> Result<FlockGuard<PrivateFd>> {
        self.lock(self.open_itself()?, false, timeout)
    }

    /// Exclusively.
    pub fn lock_file<F: AsFd>(&self, file: F, timeout: Duration) -> Result<FlockGuard<F>> {
        self.lock(file, true, timeout)
    }

    fn lock<F: AsFd>(&self, fd: F, exclusive: bool, timeout: Duration) -> Result<FlockGuard<F>> {
        let path = self.spec.path.display();
        let attempt = || try_flock(&fd, exclusive).cannot(|| format!("take a lock in {path}"));
        if poll_until(timeout, || Ok(attempt()?.then_some(())))?.is_none() {
            let message =
                format!("Timed out behind a process that is creating or removing a file in {path}");
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        Ok(FlockGuard(fd))
    }
}

fn staging_name(old: &FileRef) -> String {
    format!(".upgrade-{}", old.inode())
}

pub struct FlockGuard<F: AsFd>(F);

impl<F: AsFd> Drop for FlockGuard<F> {
    fn drop(&mut self) {
        let _ = fs::flock(&self.0, FlockOperation::Unlock);
    }
}

/// Of a file system, in bytes.
pub struct Space {
    pub total: u64,
    pub available: u64,
}

/// False when it is busy.
pub fn try_flock(file: impl AsFd, exclusive: bool) -> rustix::io::Result<bool> {
    use FlockOperation::{NonBlockingLockExclusive, NonBlockingLockShared};
    match fs::flock(file, if exclusive { NonBlockingLockExclusive } else { NonBlockingLockShared })
    {
        Err(Errno::WOULDBLOCK) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// A device and an inode number.
type FileId = (u64, u64);

fn id_of(stat: &Stat) -> FileId {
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
fn leads_to(path: &Path, id: FileId) -> Option<bool> {
    match fs::stat(path) {
        Ok(found) => Some(id_of(&found) == id),
        Err(error) => matches!(error, Errno::NOENT | Errno::NOTDIR).then_some(false),
    }
}
