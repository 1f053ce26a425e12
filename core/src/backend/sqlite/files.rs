//! A queue's files, which are created, replaced and removed under the folder's exclusive `flock`, and
//! opened under its shared one.
//!
//! A log must never meet another database than its own. So a new database is built as `-draft`, and
//! named `-next` once it is whole. **That counts from the moment when there is no database**: whoever
//! finds it so removes the old log and renames `-next`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{fstat, fsync, ftruncate};

use super::failure::Outcome;
use crate::Result;
use crate::error::Cannot;
use crate::os::folder::{FlockGuard, Folder};
use crate::os::fork::PrivateFd;

pub const LOG: &str = "-wal";
pub const LOG_INDEX: &str = "-shm";
const DRAFT: &str = "-draft";
const NEXT: &str = "-next";

/// Fills the empty file at a path.
type Build<'a> = &'a dyn Fn(&Path) -> Outcome<()>;

pub struct Files {
    pub folder: Folder,
    pub database: OsString,
    pub timeout: Duration,
}

impl Files {
    pub fn path(&self) -> PathBuf {
        self.folder.path_of(&self.database)
    }

    pub fn name(&self, suffix: &str) -> OsString {
        [&*self.database, OsStr::new(suffix)].into_iter().collect()
    }

    /// With no link in it, so that SQLite can be told to follow none.
    pub fn real_path(&self, suffix: &str) -> Result<PathBuf> {
        let folder = self.folder.path_of("".as_ref());
        Ok(folder.canonicalize().cannot(|| format!("examine {folder:?}"))?.join(self.name(suffix)))
    }

    /// The database first: a replacement makes `-next` before it removes that.
    pub fn exist(&self) -> Result<bool> {
        Ok(self.has("")? || self.has(NEXT)? || self.has("")?)
    }

    fn has(&self, suffix: &str) -> Result<bool> {
        let path = self.folder.path_of(&self.name(suffix));
        path.try_exists().cannot(|| format!("examine {path:?}"))
    }

    pub fn create_if_missing(&self, suffix: &str) -> Result<()> {
        if self.has(suffix)? { Ok(()) } else { self.folder.create(&self.name(suffix)) }
    }

    fn lock(&self) -> Result<FlockGuard<PrivateFd>> {
        self.folder.lock_file(self.folder.open_itself()?, self.timeout)
    }

    /// Finishes a replacement that was cut short, or else has `build` fill an empty file.
    pub fn create(&self, build: Option<Build>) -> Outcome<()> {
        let _lock = self.lock()?;
        if self.has("")? {
            return Ok(());
        }
        if !self.has(NEXT)? {
            let Some(build) = build else { return Ok(()) };
            self.prepare_next(build)?;
            // The folder and its parents may be as new as the queue.
            for parent in self.path().ancestors().skip(2) {
                let _ = File::open(parent).and_then(|parent| parent.sync_all());
            }
        }
        Ok(self.install_next()?)
    }

    /// The caller keeps writers out. Whoever has the old files open keeps them, unnamed.
    pub fn replace(&self, build: Build) -> Outcome<()> {
        self.prepare_next(build)?;
        let _lock =
            self.lock().or_else(|error| self.folder.remove(&self.name(NEXT)).and(Err(error)))?;
        self.folder.remove(&self.database)?;
        Ok(self.install_next()?)
    }

    /// Of a replacement that was killed before it counted. The caller keeps writers out.
    pub fn remove_leftovers(&self) {
        for suffix in [DRAFT, NEXT] {
            let _ = self.folder.remove(&self.name(suffix));
        }
    }

    fn prepare_next(&self, build: Build) -> Outcome<()> {
        let (folder, draft) = (&self.folder, self.name(DRAFT));
        folder.remove(&draft)?;
        let file = folder.draft()?;
        folder.publish(&file, &draft)?;
        build(&self.real_path(DRAFT)?).inspect_err(|_| drop(folder.remove(&draft)))?;
        fsync(&file).cannot(|| format!("sync {:?}", folder.path_of(&draft)))?;
        folder.rename(&draft, &self.name(NEXT))?;
        Ok(folder.sync()?)
    }

    fn install_next(&self) -> Result<()> {
        self.remove_log()?;
        self.folder.rename(&self.name(NEXT), &self.database)?;
        self.folder.sync()
    }

    fn remove_log(&self) -> Result<()> {
        self.folder.sync()?;
        [LOG, LOG_INDEX].iter().try_for_each(|suffix| self.folder.remove(&self.name(suffix)))?;
        self.folder.sync()
    }

    /// Removing the database commits.
    pub fn remove(&self) -> Result<()> {
        let _lock = self.lock()?;
        let opened = self.folder.open(&self.database).unwrap_or_default();
        [DRAFT, NEXT, ""].iter().try_for_each(|suffix| self.folder.remove(&self.name(suffix)))?;
        self.remove_log()?;
        // Idle processes may keep it open for days.
        if let Some((file, _)) = opened.filter(|it| fstat(&it.0).is_ok_and(|it| it.st_nlink == 0)) {
            let _ = ftruncate(file, 0);
        }
        Ok(())
    }
}
