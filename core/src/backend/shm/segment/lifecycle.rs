//! Creating, opening and retiring a segment's file.
//!
//! A file is built without a name and published by `link`, so nobody sees half of one. It is removed
//! in two steps: a tombstone in its header, which its users notice at once, and then `unlink`.

use std::ffi::OsStr;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use rustix::fs::fstat;

use super::deletion::DeletionCheck;
use super::header::{BODY, Format, Header, RETIRED, create, damaged};
use super::space::no_room;
use super::{LivenessLock, Priority, Segment, SegmentDir};
use crate::Result;
use crate::error::Cannot;
use crate::os::folder::{FileRef, Folder};
use crate::os::fork::{Epoch, PrivateFd};
use crate::os::mapping::{Mapping, View};

pub(super) enum Lookup {
    Missing,
    /// Or from before a reboot. It stays open so that no other file can get its inode number.
    Retired(PrivateFd, FileRef),
    Found(Segment),
}

impl Lookup {
    pub(super) fn found(self) -> Option<Segment> {
        if let Self::Found(segment) = self { Some(segment) } else { None }
    }
}

impl Segment {
    /// Opens the file, or creates it with `length` zero bytes for `initialise` to fill from [`BODY`] on.
    /// All of them are allocated, whatever the budget says.
    pub fn open(
        dir: &Rc<SegmentDir>,
        file: &OsStr,
        format: &Format,
        length: usize,
        initialise: impl Fn(&Rc<Mapping>),
    ) -> Result<Self> {
        let draft = |folder: &Folder| create(folder, file, format, length, length, &initialise);
        Self::open_or_publish(dir, file, format, draft)?
            .ok_or_else(|| no_room(&dir.spec.path.join(file), length))
    }

    /// As [`Self::open`], but allocates only the first `committed` bytes: see [`Self::commit`]. `None`
    /// when the budget or the file system has no room for them.
    pub fn open_sparse(
        dir: &Rc<SegmentDir>,
        file: &OsStr,
        format: &Format,
        length: usize,
        committed: usize,
        priority: Priority,
        initialise: impl Fn(&Rc<Mapping>),
    ) -> Result<Option<Self>> {
        Self::open_or_publish(dir, file, format, |folder| {
            match dir.allows(committed, priority)? {
                true => create(folder, file, format, length, committed, &initialise),
                false => Ok(None),
            }
        })
    }

    /// Creates nothing, but upgrades a file of version 1.
    pub fn open_existing(
        dir: &Rc<SegmentDir>,
        file: &OsStr,
        format: &Format,
    ) -> Result<Option<Self>> {
        let Some(folder) = dir.spec.open_existing()? else { return Ok(None) };
        Self::look_up_upgraded(dir, &folder, file, format).map(Lookup::found)
    }

    /// Never upgrades: see [`Self::is_version_1`]. A file whose upgrade has begun is found too, though
    /// it is not current.
    pub fn open_as_found(
        dir: &Rc<SegmentDir>,
        file: &OsStr,
        format: &Format,
    ) -> Result<Option<Self>> {
        let Some(folder) = dir.spec.open_existing()? else { return Ok(None) };
        Self::look_up(dir, &folder, file, format).map(Lookup::found)
    }

    fn open_or_publish(
        dir: &Rc<SegmentDir>,
        file: &OsStr,
        format: &Format,
        draft: impl Fn(&Folder) -> Result<Option<PrivateFd>>,
    ) -> Result<Option<Self>> {
        loop {
            let folder = dir.spec.open()?;
            match Self::look_up_upgraded(dir, &folder, file, format)? {
                Lookup::Found(segment) => return Ok(Some(segment)),
                Lookup::Retired(opened, retired) => {
                    dir.while_in_place(opened, &retired, |folder| folder.remove(file))?;
                }
                Lookup::Missing => {
                    let publish = |draft| dir.publish(&folder, draft, file);
                    match draft(&folder).and_then(|draft| draft.map(publish).transpose()) {
                        // The room may have gone to a process that made this very file.
                        Ok(None) => return Self::open_existing(dir, file, format),
                        Err(error) if !folder.is_gone() => return Err(error),
                        _ => {}
                    }
                }
            }
        }
    }

    fn look_up_upgraded(
        dir: &Rc<SegmentDir>,
        folder: &Folder,
        file: &OsStr,
        format: &Format,
    ) -> Result<Lookup> {
        loop {
            match (Self::look_up(dir, folder, file, format)?, &format.upgrade) {
                (Lookup::Found(old), Some(upgrade)) if old.is_version_1() => upgrade.run(&old)?,
                (outcome, _) => return Ok(outcome),
            }
        }
    }

    fn look_up(
        dir: &Rc<SegmentDir>,
        folder: &Folder,
        file: &OsStr,
        format: &Format,
    ) -> Result<Lookup> {
        loop {
            let (Some((mapped, stat)), Some((unmapped, again))) =
                (folder.open(file)?, folder.open(file)?)
            else {
                return Ok(Lookup::Missing);
            };
            if stat.st_ino == again.st_ino {
                return Self::attach(dir, mapped, unmapped, folder.file_ref(file, &stat), format);
            }
        }
    }

    /// `mapped` and `unmapped` are the same file, opened twice.
    pub(super) fn attach(
        dir: &Rc<SegmentDir>,
        mapped: PrivateFd,
        unmapped: PrivateFd,
        file_ref: FileRef,
        format: &Format,
    ) -> Result<Lookup> {
        let path = file_ref.path();
        let (mapping, header, length) = map(&mapped, &file_ref, |it| Mapping::shared(&mapped, it))?;
        if !header.is_usable(path, format, &mapped)? && !mapping.has_faulted() {
            return Ok(Lookup::Retired(unmapped, file_ref));
        }
        let length = length?;
        let liveness = LivenessLock::acquire(unmapped, &header.last_process)
            .cannot(|| format!("lock a byte of {path:?}"))?;
        if mapping.has_faulted() {
            return Err(damaged(path, "it was cut short"));
        }
        Ok(Lookup::Found(Self {
            header,
            epoch: Epoch::current(),
            deletion: DeletionCheck::new(),
            length,
            me: liveness.id(),
            liveness: Some(Rc::new(liveness)),
            mapping,
            file_ref,
            dir: dir.clone(),
        }))
    }

    /// The same file and the same [`Self::me`], mapped at the length that it has now.
    pub fn map_again(&self) -> Result<Self> {
        let (path, file, file_ref) = (self.path(), self.liveness_lock(), &self.file_ref);
        let (mapping, header, length) = match file.reopen() {
            // This process may have dropped its privileges since, or have no descriptor left.
            Err(_) if !self.has_faulted() => map(file, file_ref, |it| self.mapping.duplicate(it))?,
            reopened => {
                let mapped = reopened.cannot(|| format!("open {path:?} again"))?;
                let (mapping, header, length) =
                    map(&mapped, file_ref, |it| Mapping::shared(&mapped, it))?;
                // For its side effect: each mapping of a file on a disk shows that it is in use.
                header.is_from_before_a_reboot(&mapped).cannot(|| format!("examine {path:?}"))?;
                (mapping, header, length)
            }
        };
        Ok(Self {
            header,
            epoch: self.epoch,
            deletion: self.deletion.clone(),
            length: length?,
            me: self.me,
            liveness: self.liveness.clone(),
            mapping,
            file_ref: self.file_ref.clone(),
            dir: self.dir.clone(),
        })
    }

    /// The status commits. If this process dies before the file is removed, the next opener does that.
    /// Once an upgrade has begun, the removal commits.
    ///
    /// False when an upgrade may have carried the content to a new file first: open the name again.
    pub fn retire(&self) -> Result<bool> {
        let was_in_place =
            self.dir.while_in_place(self.liveness_lock(), &self.file_ref, |folder| {
                self.header.status.store(RETIRED, SeqCst);
                if self.header.is_being_upgraded() {
                    folder.remove_leftover_of(&self.file_ref)?;
                }
                folder.remove(self.file())
            })?;
        self.header.status.store(RETIRED, SeqCst);
        Ok(was_in_place.is_some() || !self.header.is_being_upgraded())
    }
}

/// Maps the whole file. The length that its header states is judged last, after the header itself.
fn map(
    file: impl AsFd,
    file_ref: &FileRef,
    with_length: impl Fn(usize) -> rustix::io::Result<Rc<Mapping>>,
) -> Result<(Rc<Mapping>, View<Header>, Result<usize>)> {
    let path = file_ref.path();
    let size = || fstat(&file).map(|it| it.st_size as usize).cannot(|| format!("examine {path:?}"));
    loop {
        let length = size()?;
        if length < BODY {
            return Err(damaged(path, "it is too short for a header"));
        }
        let mapping = with_length(length).cannot(|| format!("map {path:?}"))?;
        let header: View<Header> = mapping.view(0).expect("the length was checked");
        let stated = header.length.load(SeqCst) as usize;
        if stated <= length {
            return Ok((mapping, header, Ok(stated)));
        }
        if size()? <= length {
            return Ok((mapping, header, Err(damaged(path, "it was cut short"))));
        }
    }
}
