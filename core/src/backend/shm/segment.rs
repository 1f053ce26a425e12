//! One mapped file: how it is opened and retired, and which of its users are alive.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate, fstat};

use super::Shm;
pub use super::header::{BODY, Format};
use super::header::{Header, IN_USE, LIVE, RETIRED, allocate, create, damaged};
use crate::error::Cannot;
use crate::os::byte_lock::{self, ByteLock};
use crate::os::clock::{Moment, WallSecond};
use crate::os::folder::{FileRef, Folder};
use crate::os::fork::{Epoch, PrivateFd};
use crate::os::mapping::{Mapping, View};
use crate::os::shared::Shared;
use crate::runtime::host::host;
use crate::{Error, ErrorKind, Result};

/// How often to see whether the file was deleted, as systemd's `RemoveIPC` does unannounced.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(500);
const MOST_FAULTS: u32 = 8;

/// A user of one segment, alive for as long as it locks that byte of the file. Never 0, and below
/// 2³¹. PIDs would not do: they are reused, and differ between containers.
pub type ProcessId = u32;

pub struct Segment {
    header: View<Header>,
    epoch: Epoch,
    next_check: Cell<Moment>,
    checked_in: Cell<WallSecond>,
    was_deleted: Cell<bool>,
    length: usize,
    me: ProcessId,
    /// Not the descriptor that was mapped: a child's copy of the mapping would keep its lock alive.
    presence: Option<Rc<PrivateFd>>,
    mapping: Rc<Mapping>,
    file: OsString,
    file_ref: FileRef,
}

impl Segment {
    /// Opens the file, or creates it with `length` zero bytes for `initialise` to fill from [`BODY`] on.
    pub fn open(
        shm: &Shm,
        file: &OsStr,
        format: &Format,
        length: usize,
        initialise: impl Fn(&Rc<Mapping>),
    ) -> Result<Self> {
        loop {
            let folder = shm.place.open()?;
            if let Some(segment) = Self::attach(&folder, file, format)? {
                return Ok(segment);
            }
            // One at a time, or fifty workers that start together would each allocate a segment.
            let _creating = folder.lock(shm.timeout)?;
            if let Some(segment) = Self::attach(&folder, file, format)? {
                return Ok(segment);
            }
            folder.remove(file)?;
            create(&folder, file, format, length, &initialise)?;
        }
    }

    /// As [`Self::open`], and grows a file that is shorter.
    pub fn open_at_least(
        shm: &Shm,
        file: &OsStr,
        format: &Format,
        length: usize,
        initialise: impl Fn(&Rc<Mapping>),
    ) -> Result<Self> {
        loop {
            let segment = Self::open(shm, file, format, length, &initialise)?;
            if segment.length >= length {
                return Ok(segment);
            }
            segment.grow(length)?;
        }
    }

    pub fn open_existing(shm: &Shm, file: &OsStr, format: &Format) -> Result<Option<Self>> {
        shm.place.open_existing()?.map_or(Ok(None), |folder| Self::attach(&folder, file, format))
    }

    /// What `look` makes of the segment. `None` when that was destroyed or cut short meanwhile.
    pub fn unless_faulted<T>(self, look: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        let mapping = self.mapping.clone();
        let seen = look(self);
        if mapping.has_faulted() { Ok(None) } else { seen.map(Some) }
    }

    /// `None` when the file is missing, retired, or from before a reboot.
    fn attach(folder: &Folder, file: &OsStr, format: &Format) -> Result<Option<Self>> {
        let path = folder.path_of(file);
        let (Some((mapped, stat)), Some((presence, again))) =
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
            let now = fstat(&presence).cannot(|| format!("examine {path:?}"))?;
            return match now.st_size > stat.st_size {
                true => Self::attach(folder, file, format),
                false => Err(damaged(&path, "it was cut short")),
            };
        }
        let me = loop {
            let id = header.last_process.fetch_add(1).wrapping_add(1) & (u32::MAX >> 1);
            let lock = || byte_lock::try_set(&presence, id, ByteLock::Exclusive);
            if id != IN_USE && lock().cannot(|| format!("lock a byte of {path:?}"))? {
                break id;
            }
        };
        if mapping.has_faulted() {
            return Err(damaged(&path, "it was cut short"));
        }
        Ok(Some(Self {
            header,
            epoch: Epoch::current(),
            next_check: Cell::new(Moment::roughly() + CHECK_INTERVAL),
            checked_in: Cell::new(WallSecond::now()),
            was_deleted: Cell::new(false),
            length: stated,
            me,
            presence: Some(Rc::new(presence)),
            mapping,
            file: file.to_owned(),
            file_ref: folder.file_ref(file, &stat),
        }))
    }

    /// Every operation starts with this, and opens the file again if it is false: after a fork,
    /// or when the segment was retired, deleted or overwritten. A mapping that has faulted reads as
    /// zeros, so it is not current either.
    #[inline]
    pub fn is_current(&self, now: Moment) -> bool {
        self.is_live() && (now < self.next_check.get() || self.is_still_in_place())
    }

    /// The same by a cheaper clock, for an operation that has no other use for the time.
    #[inline]
    pub fn is_current_this_second(&self) -> bool {
        let now = WallSecond::now();
        self.is_live() && (now == self.checked_in.get() || self.is_still_in_place())
    }

    #[inline]
    fn is_live(&self) -> bool {
        self.epoch.is_current() && self.header.status.load(Acquire) == LIVE
    }

    #[cold]
    pub fn is_still_in_place(&self) -> bool {
        self.next_check.set(Moment::roughly() + CHECK_INTERVAL);
        self.checked_in.set(WallSecond::now());
        let is_in_place = !self.was_deleted.get() && self.file_ref.is_in_place();
        if !is_in_place {
            self.note_deletion();
        }
        is_in_place
    }

    /// The segment is never current again.
    #[cold]
    pub fn note_deletion(&self) {
        self.next_check.take();
        self.checked_in.take();
        if !self.was_deleted.replace(true) && self.header.status.load(SeqCst) == LIVE {
            host().log(&format!(
                "{:?} was deleted while in use, and what it held is lost. If systemd did that at a \
                 logout, set RemoveIPC=no in logind.conf",
                self.path()
            ));
        }
    }

    /// Whether the segment is neither retired nor longer than it was when opened. Never a system call.
    #[inline]
    pub fn is_unchanged(&self) -> bool {
        self.header.status.load(Acquire) == LIVE
            && self.header.length.load(Acquire) == self.length as u64
    }

    /// Whether what was just read or written is void: see [`Mapping::has_faulted`].
    #[inline]
    pub fn has_faulted(&self) -> bool {
        self.mapping.has_faulted()
    }

    /// Every write ends with this. One that faulted may or may not have committed.
    ///
    /// After a fault this process cannot unlock a latch that it holds. So it gives up its liveness
    /// lock, and the next writer recovers as from its death.
    #[inline]
    pub fn confirm(&self) -> Result<()> {
        if self.has_faulted() { Err(self.leave_after_fault()) } else { Ok(()) }
    }

    /// Every read ends with this. True when it faulted, and is to be repeated on a fresh mapping.
    /// `faults` counts those of one call: a page that stays missing ends in an error.
    #[inline]
    pub fn must_read_again(&self, faults: &mut u32) -> Result<bool> {
        let Err(fault) = self.confirm() else { return Ok(false) };
        *faults += 1;
        if *faults < MOST_FAULTS { Ok(true) } else { Err(fault) }
    }

    #[cold]
    fn leave_after_fault(&self) -> Error {
        if let Some(presence) = self.presence.as_ref().filter(|_| self.is_mine()) {
            let _ = byte_lock::try_set(presence, self.me, ByteLock::Unlocked);
        }
        self.fault()
    }

    #[cold]
    pub fn fault(&self) -> Error {
        let message = format!(
            "The segment {:?} lost a page during the call: it was cut short, or its file system is \
             full. Free some room there, or delete it to start afresh",
            self.path()
        );
        Error::new(ErrorKind::Backend { may_have_run: true }, message)
    }

    /// What it was when opened.
    pub fn length(&self) -> usize {
        self.length
    }

    /// Appends zero bytes, which are seen by whoever opens the segment again. The header's length
    /// commits: a file that is longer than that is harmless.
    fn grow(&self, length: usize) -> Result<()> {
        allocate(self.liveness_lock(), self.path(), length)?;
        self.header.length.fetch_max(length as u64);
        Ok(())
    }

    /// Frees a retired segment's memory from `offset` on, which idle processes would otherwise keep
    /// mapped. It then reads as zeros.
    pub fn release_memory(&self, offset: usize) {
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let length = self.length.saturating_sub(offset);
        // Where this fails, the last process to unmap the file frees it.
        let _ = fallocate(self.liveness_lock(), hole, offset as u64, length as u64);
    }

    /// Saves a descriptor, for content that has no latch and never changes its length.
    pub fn without_presence(self) -> Self {
        Self { presence: None, ..self }
    }

    /// Others take this process for alive until the last copy of this is dropped.
    pub fn liveness_lock(&self) -> &Rc<PrivateFd> {
        self.presence.as_ref().expect("only content that needs none gives it up")
    }

    /// Whether this process opened the segment, and did not just inherit it.
    pub fn is_mine(&self) -> bool {
        self.epoch.is_current()
    }

    #[inline]
    pub fn me(&self) -> ProcessId {
        self.me
    }

    /// A stopped process is alive. Costs a system call, except for this process itself.
    pub fn is_alive(&self, process: ProcessId) -> Result<bool> {
        let probe = || byte_lock::is_taken(self.liveness_lock(), process);
        Ok(process == self.me || probe().cannot(|| format!("test a lock on {:?}", self.path()))?)
    }

    /// The status commits. If this process dies before the file is removed, the next opener does that.
    pub fn retire(&self, shm: &Shm) -> Result<()> {
        let Some(folder) = shm.place.open_existing()? else { return Ok(()) };
        let _removing = folder.lock(shm.timeout)?;
        self.header.status.store(RETIRED, SeqCst);
        if self.file_ref.is_in_place() { folder.remove(&self.file) } else { Ok(()) }
    }

    pub fn view<T: Shared>(&self, offset: usize) -> Result<View<T>> {
        self.mapping.view(offset).ok_or_else(|| self.damaged("an offset is out of bounds"))
    }

    pub fn slice<T: Shared>(&self, offset: usize, count: usize) -> Result<View<[T]>> {
        self.mapping.slice(offset, count).ok_or_else(|| self.damaged("a size is out of bounds"))
    }

    pub fn file(&self) -> &OsStr {
        &self.file
    }

    pub fn file_ref(&self) -> &FileRef {
        &self.file_ref
    }

    pub fn path(&self) -> &Path {
        self.file_ref.path()
    }

    #[cold]
    pub fn damaged(&self, symptom: &str) -> Error {
        damaged(self.path(), symptom)
    }
}
