//! One connection to one queue's database.
//!
//! SQLite runs with `synchronous = NORMAL`, so a commit does not wait for the disk. A push syncs the log
//! afterwards, outside every lock, and so can share that with other processes.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rustix::fs::fdatasync;

use super::failure::{Outcome, damaged};
use super::files::{Files, LOG, LOG_INDEX};
use super::space::{LOG_PAGES, PAGE};
use super::workers::Workers;
use crate::backend::queue_control::Home;
use crate::error::{Cannot, Defect};
use crate::name::Name;
use crate::os::clock::Moment;
use crate::os::folder::FileRef;
use crate::os::fork::{Epoch, PrivateFd};
use crate::os::{self, random};
use crate::{Error, ErrorKind, Result};

const APPLICATION_ID: u32 = u32::from_be_bytes(*b"rsiq");
const VERSION: u32 = 1;

pub struct Database {
    /// Taken only by `drop`.
    connection: Option<Connection>,
    epoch: Epoch,
    file_ref: FileRef,
    pub file: PrivateFd,
    pub log: PrivateFd,
    pub files: Files,
    pub workers: Rc<Workers>,
    pub name: Name,
    pub home: Home,
    /// Until then, this process does not try again to leave a long reader behind.
    pub next_copy: Cell<Moment>,
    pub has_written: Cell<bool>,
}

impl Database {
    /// With a name, creates the database if it is missing.
    pub fn open(files: Files, workers: Rc<Workers>, name: Option<&Name>) -> Result<Option<Self>> {
        let path = files.path();
        let build = name.map(|name| move |draft: &Path| build(draft, name));
        loop {
            let lock = files.folder.lock_shared(files.timeout)?;
            if let Some((file, stat)) = files.folder.open(&files.database)? {
                let file_ref = files.folder.file_ref(&files.database, &stat);
                let opened = Self::attach(files, file, file_ref, workers);
                return opened.map(Some).map_err(|failure| failure.about(&path));
            }
            if name.is_none() && !files.exist()? {
                return Ok(None);
            }
            drop(lock);
            files.create(build.as_ref().map(|it| it as _)).map_err(|it| it.about(&path))?;
        }
    }

    fn attach(
        files: Files,
        file: PrivateFd,
        file_ref: FileRef,
        workers: Rc<Workers>,
    ) -> Outcome<Self> {
        let path = file_ref.path();
        check_header(&file, path)?;
        // SQLite would create them with the wrong owner first, and might be killed then.
        [LOG, LOG_INDEX].iter().try_for_each(|suffix| files.create_if_missing(suffix))?;
        let connection = connect(&files.real_path("")?)?;
        connection.busy_timeout(files.timeout.min(MOST_BUSY))?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        // Root may open a user's file, which must not get to run anything.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        // A short script then ends without waiting for the disk, and the log keeps its room.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        check_version(version, path)?;
        connection.execute_batch(&format!(
            "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF;
             PRAGMA cell_size_check = ON; PRAGMA wal_autocheckpoint = {LOG_PAGES};
             PRAGMA journal_size_limit = {}",
            2 * LOG_PAGES * PAGE
        ))?;
        let (name, identity): (Vec<u8>, i64) =
            connection.query_row("SELECT name, identity FROM queue", [], |row| row.try_into())?;
        let log = files.folder.open(&files.name(LOG))?;
        let database = Self {
            log: log.ok_or_else(|| damaged(path, "its log was deleted"))?.0,
            name: Name::new(&name).map_err(|_| damaged(path, "it has no name"))?,
            home: Home { queue: identity as u64 | 1, folder: files.folder.id() | 1 },
            connection: Some(connection),
            epoch: Epoch::current(),
            next_copy: Cell::default(),
            has_written: Cell::default(),
            file_ref,
            file,
            files,
            workers,
        };
        database.reserve_log();
        Ok(database)
    }

    pub fn connection(&self) -> &Connection {
        self.connection.as_ref().expect("it is taken only by drop")
    }

    pub fn path(&self) -> &Path {
        self.file_ref.path()
    }

    /// False once the file was replaced or removed. Costs a system call.
    pub fn is_in_place(&self) -> bool {
        self.file_ref.is_in_place()
    }

    /// Puts all that was committed on the disk. What has left the log was synced by its checkpoint.
    pub fn sync(&self) -> Result<()> {
        fdatasync(&self.log)
            .cannot(|| format!("sync {:?}, so a power cut may undo this call", self.path()))
            .map_err(|error| error.with_kind(ErrorKind::Backend { may_have_run: true }))
    }
}

impl Drop for Database {
    /// Closing an inherited connection would unmap memory that is no longer SQLite's.
    fn drop(&mut self) {
        if !self.epoch.is_current() {
            std::mem::forget(self.connection.take());
        }
    }
}

/// SQLite counts its busy timeout in 31 bits of milliseconds.
pub const MOST_BUSY: std::time::Duration = std::time::Duration::from_secs(86_400);

pub fn connect(path: &Path) -> Outcome<Connection> {
    os::sqlite::prepare();
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX
        | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    Ok(Connection::open_with_flags(path, flags)?)
}

/// Runs `sql` on a file that nobody else uses, and has its next user keep a write-ahead log.
pub fn finish_draft(draft: &Path, sql: &str) -> Outcome<()> {
    Ok(connect(draft)?.execute_batch(&format!(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {sql}; PRAGMA journal_mode = WAL"
    ))?)
}

fn build(draft: &Path, name: &Name) -> Outcome<()> {
    let (name, identity) = (hex::encode(name.as_bytes()), random::token()[0] >> 1);
    let sql = format!(
        "PRAGMA page_size = {PAGE}; PRAGMA auto_vacuum = INCREMENTAL;
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};
         BEGIN; {} INSERT INTO queue (name, identity) VALUES (x'{name}', {identity}); COMMIT",
        include_str!("schema.sql")
    );
    finish_draft(draft, &sql)
}

/// Before SQLite sees the file: it would take an empty one for a new database, and delete its log.
fn check_header(file: &PrivateFd, path: &Path) -> Result<()> {
    let mut header = [0; 100];
    let length = rustix::io::pread(file, &mut header, 0).cannot(|| format!("read {path:?}"))?;
    let words = header.as_chunks().0;
    let [version, application] = [60, 68].map(|offset| u32::from_be_bytes(words[offset / 4]));
    if length < header.len() || application != APPLICATION_ID {
        return Err(damaged(path, "it does not start as a queue's database does"));
    }
    check_version(version, path)
}

fn check_version(version: u32, path: &Path) -> Result<()> {
    if version == VERSION {
        return Ok(());
    }
    Err(Error::backend(format!(
        "The queue's file {path:?} has format version {version}, and this rsipc knows only version \
         {VERSION}: upgrade rsipc"
    ))
    .with_defect(Defect::of_version(version, VERSION)))
}
