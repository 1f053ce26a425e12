//! Room on the disk: enough to drain a queue when the disk is full, and no more than is needed.
//!
//! Taking and answering a job are writes too. They find room because:
//!
//! - the start of the log is allocated ahead, and a checkpoint lets it be used again;
//! - each page of the database is allocated before its commit, so a checkpoint needs no more;
//! - the table `reserve` holds pages that pushes cannot have.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{FallocateFlags, SeekFrom, fallocate, seek};
use rustix::io::Errno;

use super::database::{Database, MOST_BUSY, connect, finish_draft};
use super::failure::{Failure, Outcome};
use super::transaction::Transaction;
use crate::os::clock::Moment;
use crate::runtime::host::host;

pub const PAGE: i64 = 4096;
/// In the log before a checkpoint.
pub const LOG_PAGES: i64 = 1000;
const LOG_RESERVE: u64 = 1 << 20;
const RESERVE: i64 = 128 << 10;
/// By how much the log may outgrow the database before a reader is left behind.
const LOG_SLACK: i64 = 32 << 20;
/// Free pages that stay, beside a quarter of the file, so that a steady load moves none.
const SPARE_PAGES: i64 = 128;
/// Each page that moves is a few in the log, and one step must fit [`LOG_RESERVE`].
const VACUUM_STEP: &str = "PRAGMA incremental_vacuum(64)";
/// For readers, which take far less unless they are stopped or are another program.
const CHECKPOINT_WAIT: Duration = Duration::from_millis(100);
const BETWEEN_COPIES: Duration = Duration::from_secs(10);

impl Transaction<'_> {
    pub fn restore_reserve(&mut self) -> Outcome<()> {
        if self.queue.has_reserve == 0 {
            self.run("INSERT INTO reserve VALUES (zeroblob(?))", [RESERVE])?;
            self.queue.has_reserve = 1;
        }
        Ok(())
    }

    pub fn release_reserve(&mut self) -> Outcome<()> {
        self.queue.has_reserve = 0;
        self.run("DELETE FROM reserve", [])
    }

    /// Before the commit.
    pub fn allocate_pages(&mut self) -> Outcome<()> {
        let (before, pages) = (self.queue.pages.max(0), self.number("PRAGMA page_count", [])?);
        self.queue.pages = pages;
        if pages <= before {
            return Ok(());
        }
        let [start, length] = [before, pages - before].map(|pages| (pages * PAGE) as u64);
        match fallocate(&self.database.file, FallocateFlags::KEEP_SIZE, start, length) {
            Err(Errno::NOSPC | Errno::DQUOT) => Err(Failure::DiskFull),
            // Not every file system can do it.
            _ => Ok(()),
        }
    }

    pub fn has_pages_to_return(&self) -> Outcome<bool> {
        let spare = SPARE_PAGES + self.queue.pages / 4;
        Ok(self.queue.pages > spare && self.number("PRAGMA freelist_count", [])? > spare)
    }

    pub fn return_pages(&mut self) -> Outcome<()> {
        // It moves one page for each row.
        self.all(VACUUM_STEP, [], |_| Ok(())).map(drop)
    }
}

impl Database {
    pub fn reserve_log(&self) {
        let _ = fallocate(&self.log, FallocateFlags::KEEP_SIZE, 0, LOG_RESERVE);
    }

    /// Has the next write start the log again. False when a reader is in the way.
    pub fn checkpoint(&self) -> Outcome<bool> {
        let connection = self.connection();
        connection.busy_timeout(CHECKPOINT_WAIT)?;
        let is_busy = connection.query_row("PRAGMA wal_checkpoint(RESTART)", [], |row| row.get(0));
        connection.busy_timeout(self.files.timeout.min(MOST_BUSY))?;
        Ok(!is_busy.map(|is_busy: bool| is_busy)?)
    }

    /// Before a connection's first write. SQLite forgets a checkpoint when the last connection closes,
    /// so scripts that each write once would never start the log again.
    pub fn checkpoint_if_due(&self) {
        let connection = self.connection();
        let pages = connection.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1));
        if pages.is_ok_and(|pages: i64| pages >= LOG_PAGES) {
            let _ = connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
        }
    }

    /// After pages were returned. The file gets shorter only at a checkpoint.
    pub fn shrink_to(&self, pages: i64) {
        if seek(&self.file, SeekFrom::End(0)).is_ok_and(|it| it as i64 > 2 * pages * PAGE) {
            let _ = self.checkpoint();
        }
    }

    /// A reader keeps the log from starting again, and cannot be made to leave. So the queue leaves it,
    /// for a copy. The log has grown by more than is copied, which bounds the cost for each write.
    pub fn bound_log(&self, pages: i64) {
        let length = seek(&self.log, SeekFrom::End(0)).unwrap_or(0) as i64;
        if length <= LOG_SLACK + pages * PAGE || Moment::now() < self.next_copy.get() {
            return;
        }
        let bounded = self.checkpoint().and_then(|is_done| match is_done {
            true => Ok(()),
            false => self.replace_by_copy(),
        });
        if let Err(failure) = bounded {
            self.next_copy.set(Moment::now() + BETWEEN_COPIES);
            let (path, error) = (self.path(), failure.about(self.path()));
            host().log(&format!("the log of {path:?} grows while a program reads it. {error}"));
        }
    }

    fn replace_by_copy(&self) -> Outcome<()> {
        let Some(_keeps_writers_out) = Transaction::begin_write(self)? else { return Ok(()) };
        self.files.replace(&|draft: &Path| {
            let source = connect(&self.files.real_path("")?)?;
            source.execute("VACUUM INTO CAST(? AS TEXT)", [draft.as_os_str().as_bytes()])?;
            finish_draft(draft, "UPDATE queue SET pages = 0")
        })
    }
}
