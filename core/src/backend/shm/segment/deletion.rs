//! Noticing that a file was deleted, by a rate-limited `stat`. A mapping outlives its file, and
//! systemd's `RemoveIPC` deletes unannounced.

use std::cell::Cell;
use std::time::Duration;

use crate::os::clock::{Moment, WallSecond};
use crate::os::folder::FileRef;

pub const CHECK_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct DeletionCheck {
    /// When the last check goes out of date, by either clock. Both are zero after a deletion.
    valid_until: Cell<Moment>,
    valid_in: Cell<WallSecond>,
    is_deleted: Cell<bool>,
    /// The file has no name yet, so it cannot lose it.
    is_draft: bool,
}

impl DeletionCheck {
    /// For a file that was just opened.
    pub fn new() -> Self {
        Self {
            valid_until: Cell::new(Moment::roughly() + CHECK_INTERVAL),
            valid_in: Cell::new(WallSecond::now()),
            is_deleted: Cell::new(false),
            is_draft: false,
        }
    }

    pub fn of_draft() -> Self {
        Self { is_draft: true, ..Self::new() }
    }

    pub fn is_draft(&self) -> bool {
        self.is_draft
    }

    /// Whether the file was seen in place recently enough.
    #[inline]
    pub fn is_valid_at(&self, now: Moment) -> bool {
        now < self.valid_until.get()
    }

    #[inline]
    pub fn is_valid_in(&self, now: WallSecond) -> bool {
        now == self.valid_in.get()
    }

    pub fn valid_in(&self) -> WallSecond {
        self.valid_in.get()
    }

    /// Looks again. False when the file is gone.
    pub fn renew(&self, file: &FileRef) -> bool {
        // Timed before the look, so that a process that is stopped in between trusts it no longer.
        self.valid_until.set(Moment::roughly() + CHECK_INTERVAL);
        self.valid_in.set(WallSecond::now());
        self.is_draft || !self.is_deleted.get() && file.is_in_place()
    }

    /// True the first time.
    pub fn mark_deleted(&self) -> bool {
        self.valid_until.take();
        self.valid_in.take();
        !self.is_deleted.replace(true)
    }
}
