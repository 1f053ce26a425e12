//! One lock object on `flock://`.

use std::cell::Cell;
use std::ffi::OsString;
use std::rc::Rc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::lock_file::LockFile;
use super::{Flock, SUFFIX};
use crate::Result;
use crate::backend::file_name;
use crate::name::Name;
use crate::os::clock::{self, Moment};
use crate::os::markers::Marker;
use crate::runtime::host::host;
use crate::runtime::wait::WaitMode;
use crate::sync::{
    Holder, LockExtensions, LockMode, LockShortcuts, LockSpec, LockStatus, RawLock, ReleaseKind,
};

/// A waiter blocks in the kernel, which takes a thread, and a release sends every waiter to a new file.
/// So each time that it loses, it lets longer pass before it blocks again. It polls at the same pace
/// when it cannot block.
const FIRST_BACKOFF: Duration = Duration::from_micros(100);
const LONGEST_BACKOFF: Duration = Duration::from_millis(8);
/// Blocking anew loses the place in the kernel's queue, so it is seldom done.
const LONGEST_BLOCK: Duration = Duration::from_secs(10);

pub struct FlockLock {
    flock: Rc<Flock>,
    file: OsString,
    hold: Option<Held>,
    awaited: Option<Awaited>,
    backoff: Duration,
    /// `None` until the wait's first sleep.
    next_block: Option<Moment>,
}

/// The file, from a failed attempt to the next.
struct Awaited {
    file: LockFile,
    mode: LockMode,
    /// The sleep in between has locked it.
    is_granted: bool,
}

struct Held {
    file: LockFile,
    mode: LockMode,
    /// Keeps newcomers out if the file is deleted.
    marker: Marker,
    was_deleted: Cell<bool>,
}

impl Held {
    fn stands(&self) -> bool {
        if !self.was_deleted.get() && !self.file.is_in_place() {
            self.was_deleted.set(true);
            let path = self.file.file_ref.path();
            host().log(&format!("{path:?} was deleted while in use, and its lock is lost"));
        }
        !self.was_deleted.get()
    }
}

impl FlockLock {
    pub fn new(flock: Rc<Flock>, name: &Name) -> Self {
        Self {
            flock,
            file: file_name::encode(name, SUFFIX),
            hold: None,
            awaited: None,
            backoff: FIRST_BACKOFF,
            next_block: None,
        }
    }

    fn unlock(&self, file: &LockFile, mode: LockMode) {
        if self.flock.keeps_files {
            file.unlock();
        } else if let Err(error) = file.unlock_and_delete(mode == LockMode::Exclusive) {
            host().log(&format!("a lock was released, but its file stays. {error}"));
        }
    }

    fn close_awaited(&mut self) {
        if let Some(Awaited { file, mode, is_granted: true }) = self.awaited.take() {
            self.unlock(&file, mode);
        }
    }

    fn open_or_create(&self) -> Result<LockFile> {
        loop {
            let folder = self.flock.folder()?;
            match LockFile::open(&folder, &self.file)? {
                Some(file) => return Ok(file),
                None => match folder.create(&self.file) {
                    Err(error) if !folder.is_gone() => return Err(error),
                    _ => {}
                },
            }
        }
    }
}

impl RawLock for FlockLock {
    fn namespace(&self) -> &str {
        &self.flock.namespace
    }

    fn try_acquire(
        &mut self,
        spec: &LockSpec,
        &mode: &LockMode,
        wait_mode: WaitMode,
    ) -> Result<bool> {
        loop {
            let file =
                self.awaited.take().map_or_else(|| self.open_or_create(), |it| Ok(it.file))?;
            let is_locked = file.try_lock(mode == LockMode::Exclusive)?;
            if !file.is_in_place() {
                continue;
            }
            if is_locked {
                let (name, inode) = (hash(spec), file.file_ref.inode());
                let exists = || Ok(file.is_in_place());
                if let Some(marker) = self.flock.markers()?.confirm_hold(name, inode, exists)? {
                    self.hold = Some(Held { file, mode, marker, was_deleted: Cell::new(false) });
                    return Ok(true);
                }
                self.unlock(&file, mode);
            } else if wait_mode != WaitMode::Try {
                self.awaited = Some(Awaited { file, mode, is_granted: false });
            }
            return Ok(false);
        }
    }

    fn longest_sleep(&self) -> Duration {
        LONGEST_BLOCK
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let now = Moment::now();
        let pause = self.next_block.get_or_insert(now + self.backoff).since(now);
        if !pause.is_zero() {
            clock::nap(pause.min(at_most));
            return Ok(());
        }
        self.backoff = LONGEST_BACKOFF.min(self.backoff * 2);
        self.next_block = Some(now + self.backoff);
        if let Some(Awaited { file, mode, is_granted }) = &mut self.awaited {
            *is_granted = file.await_lock(*mode == LockMode::Exclusive, at_most);
        }
        // A signal handler runs before the next attempt, and may take any time.
        if host().has_interrupt() {
            self.close_awaited();
        }
        Ok(())
    }

    fn cancel_wait(&mut self, _: &LockSpec) {
        self.close_awaited();
        (self.backoff, self.next_block) = (FIRST_BACKOFF, None);
    }

    fn release(&mut self, _: &LockSpec, _: ReleaseKind) -> Result<bool> {
        let Some(held) = self.hold.take() else { return Ok(false) };
        let stood = held.stands();
        // Before the file goes, or whoever holds the name's next file would wait for this marker.
        drop(held.marker);
        self.unlock(&held.file, held.mode);
        Ok(stood)
    }

    fn disown(&mut self) {
        (self.hold, self.awaited) = (None, None);
    }

    fn held_mode(&mut self, _: &LockSpec) -> Result<Option<LockMode>> {
        Ok(self.hold.as_ref().filter(|held| held.stands()).map(|held| held.mode))
    }
}

impl LockShortcuts for FlockLock {}

impl LockStatus for FlockLock {
    fn holders(&mut self, spec: &LockSpec) -> Result<Vec<Holder>> {
        let file = LockFile::open(&self.flock.folder()?, &self.file)?;
        // No file has the inode 0.
        let inode = file.as_ref().map_or(0, |file| file.file_ref.inode());
        let mut holders = file.map_or(Ok(Vec::new()), LockFile::holders)?;
        if holders.is_empty() && self.flock.markers()?.is_set_elsewhere(hash(spec), inode)? {
            // It holds a file that was deleted.
            holders.push(Holder { permits: 1, ..Holder::default() });
        }
        Ok(holders)
    }
}

impl LockExtensions for FlockLock {}

fn hash(spec: &LockSpec) -> u64 {
    xxh3_64(spec.name.as_bytes())
}
