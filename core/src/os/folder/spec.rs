//! Finding or creating a folder, and checking whose it is.

use std::path::PathBuf;

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;

use super::failure::way_through;
use super::file_ref::id_of;
use super::{Folder, create_folder};
use crate::Result;
use crate::error::Cannot;
use crate::os::access::{Access, current_user, denied};
use crate::os::memory_folder::MemoryFolder;
use crate::os::remedy::{self, Object};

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

/// Of a file system, in bytes.
pub struct Space {
    pub total: u64,
    pub available: u64,
}
