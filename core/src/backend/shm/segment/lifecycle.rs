//! Creating, opening, growing and retiring a segment's file.
//!
//! A file is built without a name and published by `link`, so nobody sees half of one. It is removed
//! in two steps: a tombstone in its header, which its users notice at once, and then `unlink`.

use std::ffi::OsStr;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use rustix::fs::fstat;

use super::deletion::DeletionCheck;
use super::header::{BODY, Format, Header, RETIRED, allocate, create, damaged};
use super::{LivenessLock, Segment, SegmentDir};
use crate::Result;
use crate::error::Cannot;
use crate::os::folder::Folder;
use crate::os::fork::Epoch;
use crate::os::mapping::{Mapping, View};

impl Segment {
    /// Opens the file, or creates it with `length` zero bytes for `initialise` to fill from [`BODY`] on.
    pub fn open(
        dir: &Rc<SegmentDir>,
        file: &OsStr,
        format: &Format,
        length: usize,
        initialise: impl Fn(&Rc<Mapping>),
    ) -> Result<Self> {
        loop {
            let folder = dir.spec.open()?;
            if let Some(segment) = Self::attach(&folder, file, format)? {
                return Ok(segment);
            }
            // One at a time, or fifty workers that start together would each allocate a segment.
            let _creating = folder.lock(dir.timeout)?;
            if let Some(segment) = Self::attach(&folder, file, format)? {
                return Ok(segment);
            }
            folder.remove(file)?;
            create(&folder, file, format, length, &initialise)?;
        }
    }

    /// As [`Self::open`], and grows a file that is shorter.
    pub fn open_at_least(
        dir: &Rc<SegmentDir>,
        file: &OsStr,
        format: &Format,
        length: usize,
        initialise: impl Fn(&Rc<Mapping>),
    ) -> Result<Self> {
        loop {
            let segment = Self::open(dir, file, format, length, &initialise)?;
            if segment.length >= length {
                return Ok(segment);
            }
            segment.grow(length)?;
        }
    }

    pub fn open_existing(
        dir: &Rc<SegmentDir>,
        file: &OsStr,
        format: &Format,
    ) -> Result<Option<Self>> {
        dir.spec.open_existing()?.map_or(Ok(None), |folder| Self::attach(&folder, file, format))
    }

    /// `None` when the file is missing, retired, or from before a reboot.
    fn attach(folder: &Folder, file: &OsStr, format: &Format) -> Result<Option<Self>> {
        let path = folder.path_of(file);
        let (Some((mapped, stat)), Some((unmapped, again))) =
            (folder.open(file)?, folder.open(file)?)
        else {
            return Ok(None);
        };
        if stat.st_ino != again.st_ino {
            return Self::attach(folder, file, format);
        }
        let length = stat.st_size as usize;
        if length < BODY {
            return Err(damaged(&path, "it is too short for a header"));
        }
        let mapping = Mapping::new(&mapped, length).cannot(|| format!("map {path:?}"))?;
        let header: View<Header> = mapping.view(0).expect("the length was checked");
        if !header.is_usable(&path, format, &mapped)? && !mapping.has_faulted() {
            return Ok(None);
        }
        let stated = header.length.load(SeqCst) as usize;
        if stated > length {
            let now = fstat(&unmapped).cannot(|| format!("examine {path:?}"))?;
            return match now.st_size > stat.st_size {
                true => Self::attach(folder, file, format),
                false => Err(damaged(&path, "it was cut short")),
            };
        }
        let liveness = LivenessLock::acquire(unmapped, &header.last_process)
            .cannot(|| format!("lock a byte of {path:?}"))?;
        if mapping.has_faulted() {
            return Err(damaged(&path, "it was cut short"));
        }
        Ok(Some(Self {
            header,
            epoch: Epoch::current(),
            deletion: DeletionCheck::new(),
            length: stated,
            me: liveness.id(),
            liveness: Some(Rc::new(liveness)),
            mapping,
            file: file.to_owned(),
            file_ref: folder.file_ref(file, &stat),
        }))
    }

    /// Appends zero bytes, which are seen by whoever opens the segment again. The header's length
    /// commits: a file that is longer than that is harmless.
    fn grow(&self, length: usize) -> Result<()> {
        allocate(self.liveness_lock(), self.path(), length)?;
        self.header.length.fetch_max(length as u64);
        Ok(())
    }

    /// The status commits. If this process dies before the file is removed, the next opener does that.
    pub fn retire(&self, dir: &Rc<SegmentDir>) -> Result<()> {
        let Some(folder) = dir.spec.open_existing()? else { return Ok(()) };
        let _removing = folder.lock(dir.timeout)?;
        self.header.status.store(RETIRED, SeqCst);
        if self.file_ref.is_in_place() { folder.remove(&self.file) } else { Ok(()) }
    }
}
