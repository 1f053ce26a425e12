//! One table object's way into its file: creating it on the first write, and following growth,
//! clearing and forks.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use super::collector::EntryCollector;
use super::entry::EntryReader;
use super::file::{TableFile, max_value_size};
use super::writer::{HashedKey, TableWriter, back_off};
use super::{intent, version_1};
use crate::backend::file_name;
use crate::backend::shm::segment::cache::Cache;
use crate::backend::shm::segment::{Format, Priority, Segment, SegmentDir};
use crate::backend::shm::storage::{
    Ceiling, Checked, Corrupt, FIRST_LENGTH, Heap, HeapWriter, Limit, PAGE, WriteError, WriteResult,
};
use crate::table::TableSpec;
use crate::{Error, ErrorKind, Result};

/// What a file with the layout of a table is for.
pub struct Role {
    pub suffix: &'static str,
    pub format: Format,
    /// Its name in errors.
    pub noun: &'static str,
    /// Ends the advice for when it is full and does not evict.
    pub or_else: &'static str,
}

pub static TABLE: Role = Role {
    suffix: ".table",
    format: Format { content: *b"table   ", version: 2, upgrade: Some(version_1::UPGRADE) },
    noun: "table",
    or_else: ", or pass evict: true",
};

/// An evicting table without a size takes this share of `max_size`.
const CACHE_SHARE: u64 = 4;
/// A value this short fits the smallest table.
const ALWAYS_FITS: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfMissing {
    Create,
    Skip,
}

pub struct ShmTable {
    /// `None` while there is no such table.
    file: RefCell<Option<Rc<TableFile>>>,
    /// For the old and the new value of an increment.
    pub scratch: Cell<[Vec<u8>; 2]>,
    spec: TableSpec,
    role: &'static Role,
    dir: Rc<SegmentDir>,
    cache: Rc<Cache<TableFile>>,
}

impl ShmTable {
    /// Creates nothing. A table that exists is opened now, so that its errors come at once.
    pub fn open(
        dir: Rc<SegmentDir>,
        cache: Rc<Cache<TableFile>>,
        spec: TableSpec,
        role: &'static Role,
    ) -> Result<Self> {
        let file = RefCell::new(cache.get(&spec.name));
        let table = Self { file, scratch: Cell::default(), spec, role, dir, cache };
        let cached = table.file.borrow().clone();
        match cached {
            Some(file) => table.announce_size(&file),
            None => drop(table.reopen(IfMissing::Skip)?),
        }
        Ok(table)
    }

    #[inline(always)]
    fn current(&self, if_missing: IfMissing) -> Result<Option<Rc<TableFile>>> {
        if let Some(file) = &*self.file.borrow()
            && file.heap.segment.is_current_this_second()
        {
            return Ok(Some(file.clone()));
        }
        self.reopen(if_missing)
    }

    #[cold]
    fn reopen(&self, if_missing: IfMissing) -> Result<Option<Rc<TableFile>>> {
        self.file.take().inspect(|stale| stale.flush_reads());
        let (dir, name) = (&self.dir, &self.spec.name);
        let open = || {
            let file = file_name::encode(name, self.role.suffix);
            let segment = match if_missing {
                IfMissing::Skip => Segment::open_existing(dir, &file, &self.role.format)?,
                IfMissing::Create => {
                    let (length, priority) = (FIRST_LENGTH, Priority::NewData);
                    Segment::open_sparse(
                        dir,
                        &file,
                        &self.role.format,
                        length,
                        PAGE,
                        priority,
                        Heap::initialise,
                    )?
                    .ok_or_else(|| self.full(Ceiling::Namespace, Limit(0)))
                    .map(Some)?
                }
            };
            segment.map(TableFile::over).transpose()
        };
        let is_current = |file: &Rc<TableFile>| file.heap.segment.is_current_this_second();
        let file = match self.cache.get(name).filter(is_current) {
            None => open()?.map(|file| self.cache.insert(name, file)),
            cached => cached,
        };
        self.file.replace(file.clone());
        Ok(file.inspect(|file| self.announce_size(file)))
    }

    #[inline]
    fn announce_size(&self, file: &TableFile) {
        if let Some(size) = self.spec.size.filter(|&it| it > file.root.largest_size.load(Relaxed)) {
            file.root.largest_size.fetch_max(size);
        }
    }

    /// What makes no sense in a segment that has grown or was retired is only a reason to open it again.
    #[cold]
    fn recover(&self, file: &TableFile) -> Result<()> {
        if file.heap.segment.is_unchanged() {
            return Err(file.damaged());
        }
        self.file.take();
        Ok(())
    }

    /// Gives what `read` makes of the file. `None` when there is no such table.
    pub fn read<T>(&self, mut read: impl FnMut(&TableFile) -> Checked<T>) -> Result<Option<T>> {
        let mut faults = 0;
        loop {
            let Some(file) = self.current(IfMissing::Skip)? else { return Ok(None) };
            match read(&file) {
                _ if file.heap.segment.must_read_again(&mut faults)? => {}
                Ok(seen) => return Ok(Some(seen)),
                Err(Corrupt) => self.recover(&file)?,
            }
        }
    }

    /// Runs a shortcut of [`super::quick`]. `None` leaves the call to the general way.
    #[inline(always)]
    pub fn quickly<T>(&self, shortcut: impl FnOnce(&TableFile) -> Option<T>) -> Option<T> {
        let file = self.file.borrow();
        shortcut(file.as_deref().filter(|file| file.heap.segment.is_current_this_second())?)
    }

    /// Whether `read` succeeds in the file of the last call, which may no longer be the table's.
    #[inline(always)]
    pub fn in_last_file(&self, read: impl FnOnce(&TableFile) -> Checked<()>) -> bool {
        self.file.borrow().as_deref().is_some_and(|file| read(file).is_ok())
    }

    /// As [`TableFile::read_live`].
    #[inline(never)]
    pub fn look_up<T>(
        &self,
        key: &[u8],
        is_use: bool,
        mut read: impl FnMut(EntryReader<'_>) -> Checked<T>,
    ) -> Result<Option<T>> {
        let seen = self.read(|file| {
            let (collector, mut pins) = (EntryCollector { file, spared_hash: None }, None);
            let pin =
                |blob| pins.insert(HeapWriter::new(&file.heap, &collector, Limit(0))).pin(blob);
            file.read_live(key, is_use, pin, &mut read)
        });
        seen.map(Option::flatten)
    }

    /// Runs `write` for a key whose value will have up to `length` bytes. It is run again, on a new
    /// mapping, if it fails with nothing changed because the file has grown or was replaced. So it is
    /// after giving way to another writer.
    #[inline(never)]
    pub fn write<T>(
        &self,
        if_missing: IfMissing,
        key: &[u8],
        length: usize,
        mut write: impl FnMut(&mut TableWriter<'_>, HashedKey<'_>) -> WriteResult<T>,
    ) -> Result<Option<T>> {
        let mut deadline = None;
        loop {
            let Some(file) = self.current(if_missing)? else { return Ok(None) };
            let limit = self.limit(Some(&file))?;
            self.check_length(length, limit)?;
            let key = HashedKey { bytes: key, hash: file.heap.hash(key) };
            intent::yield_to_mark(&file, key.hash);
            let collector = EntryCollector { file: &file, spared_hash: Some(key.hash) };
            let mut writer = TableWriter::new(&collector, limit, self.spec.evict);
            let outcome = writer.storage().do_upkeep().and_then(|()| write(&mut writer, key));
            let has_given_way = writer.has_given_way();
            if self.spec.evict && outcome.is_ok() {
                // The write has committed, so it must not fail now.
                let _ = writer.storage().return_to_limit();
            }
            drop(writer);
            file.heap.segment.confirm()?;
            match outcome {
                Ok(done) => return Ok(Some(done)),
                Err(WriteError::Stalled)
                    if has_given_way && back_off(&file.heap, &mut deadline).is_ok() => {}
                Err(error) => self.recover_from(error, &file, limit)?,
            }
        }
    }

    #[cold]
    fn recover_from(&self, error: WriteError, file: &TableFile, limit: Limit) -> Result<()> {
        match error {
            WriteError::Failed(error) => Err(error),
            WriteError::Corrupt => self.recover(file),
            _ if !file.heap.segment.is_unchanged() => self.recover(file),
            WriteError::Full(ceiling) => Err(self.full(ceiling, limit)),
            WriteError::Stalled => {
                let message = format!(
                    "Timed out writing to the {} {}: other writes kept overtaking this one, or a \
                     process that is stopped has the last of its room. Nothing was changed",
                    self.role.noun, self.spec.name
                );
                Err(Error::new(ErrorKind::Timeout, message))
            }
        }
    }

    /// A size counts as the largest that any object had, so that old and new code can run side by
    /// side while it is being raised.
    #[inline(always)]
    pub fn limit(&self, file: Option<&TableFile>) -> Result<Limit> {
        let max_size = self.dir.max_size()?;
        Ok(Limit(match self.spec.size {
            Some(size) => {
                max_size.min(size.max(file.map_or(0, |file| file.root.largest_size.load(Relaxed))))
            }
            None if self.spec.evict => max_size / CACHE_SHARE,
            None => max_size,
        }))
    }

    #[inline(always)]
    pub fn check_length(&self, length: usize, limit: Limit) -> Result<()> {
        if length <= ALWAYS_FITS || length <= max_value_size(limit) {
            return Ok(());
        }
        Err(self.too_large(length, limit))
    }

    #[cold]
    fn too_large(&self, length: usize, limit: Limit) -> Error {
        let (name, size, max) = (&self.spec.name, limit.0, max_value_size(limit));
        let message = format!(
            "A value of {length} bytes is too large for the table {name}, whose limit of {size} bytes \
             allows at most {max}. Raise {}",
            self.setting_behind(limit)
        );
        Error::new(ErrorKind::Full, message)
    }

    #[cold]
    fn full(&self, ceiling: Ceiling, limit: Limit) -> Error {
        let (noun, name) = (self.role.noun, &self.spec.name);
        let or_evict = if self.spec.evict { "" } else { self.role.or_else };
        let message = match ceiling {
            Ceiling::Own => format!(
                "The {noun} {name} is full: its limit is {} bytes. Raise {}{or_evict}",
                limit.0,
                self.setting_behind(limit)
            ),
            Ceiling::Namespace => {
                format!("The {noun} {name} cannot grow. {}{or_evict}", self.dir.lack_of_room())
            }
        };
        Error::new(ErrorKind::Full, message)
    }

    fn setting_behind(&self, limit: Limit) -> &'static str {
        let is_max_size = self.dir.max_size().is_ok_and(|max_size| max_size == limit.0);
        if is_max_size { "max_size in the DSN" } else { "$size" }
    }

    pub fn evicts(&self) -> bool {
        self.spec.evict
    }

    /// Retiring the file commits: calls that are under way in it count as having come first.
    pub fn remove_file(&self) -> Result<()> {
        let file = file_name::encode(&self.spec.name, self.role.suffix);
        while let Some(segment) = Segment::open_as_found(&self.dir, &file, &self.role.format)? {
            if !segment.retire()? {
                continue;
            }
            match segment.is_version_1() {
                true => version_1::discard(&segment),
                false => Heap::over(segment)?.discard(),
            }
            break;
        }
        Ok(())
    }
}

impl Drop for ShmTable {
    fn drop(&mut self) {
        self.file.get_mut().iter().for_each(|file| file.flush_reads());
    }
}
