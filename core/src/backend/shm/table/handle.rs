//! One table object's way into its segment: following growth, destruction and forks, and retrying.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::arena::{Arena, Checked, Nonsense};
use super::chain::Reading;
use super::entry::Stored;
use super::room::Room;
use super::writer::{Slot, Writer};
use crate::backend::shm::Shm;
use crate::os::clock::Moment;
use crate::table::TableSpec;
use crate::{Error, ErrorKind, Result};

/// A reader that is overtaken this often borrows the latch, or a large and busy value could starve it.
const TRIES_WITHOUT_LATCH: u32 = 8;

/// Why a write did not happen.
pub enum Setback {
    /// Release the latch, and start again.
    Retry,
    Nonsense,
    Failed(Error),
}

impl From<Nonsense> for Setback {
    fn from(_: Nonsense) -> Self {
        Self::Nonsense
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Attempt<T> = std::result::Result<T, Setback>;

pub struct ShmTable {
    arena: RefCell<Rc<Arena>>,
    /// For the old and the new value of an increment.
    pub scratch: Cell<[Vec<u8>; 2]>,
    pub options: TableSpec,
    pub shm: Rc<Shm>,
}

impl ShmTable {
    pub fn open(shm: Rc<Shm>, options: TableSpec) -> Result<Self> {
        let TableSpec { name, size, .. } = &options;
        let arena = shm.tables.at_least(name, *size, None, || Arena::open(&shm, name, *size))?;
        Ok(Self { arena: RefCell::new(arena), scratch: Cell::default(), options, shm })
    }

    /// Not a borrow, since a signal handler may use this object during a wait.
    #[inline(always)]
    pub fn current(&self) -> Result<(Rc<Arena>, Moment)> {
        loop {
            let now = Moment::roughly();
            let arena = self.arena.borrow().clone();
            if arena.segment.is_current(now) {
                return Ok((arena, now));
            }
            self.reopen(&arena)?;
        }
    }

    #[cold]
    fn reopen(&self, stale: &Rc<Arena>) -> Result<()> {
        let TableSpec { name, size, .. } = &self.options;
        let open = || Arena::open(&self.shm, name, *size);
        self.arena.replace(self.shm.tables.at_least(name, *size, Some(stale), open)?);
        Ok(())
    }

    /// Nonsense in a segment that has grown or was destroyed is only a reason to open it again.
    #[cold]
    pub fn recover_from_nonsense(&self, arena: &Rc<Arena>) -> Result<()> {
        if arena.segment.is_unchanged() { Err(arena.damaged()) } else { self.reopen(arena) }
    }

    /// Repeats `read` until no write overtakes it. `None` when the table is empty.
    #[inline]
    pub fn read<T>(
        &self,
        mut read: impl FnMut(&Arena, Moment) -> Checked<Reading<T>>,
    ) -> Result<Option<T>> {
        let (mut tries, mut faults) = (0, 0);
        loop {
            let (arena, now) = self.current()?;
            let _writer =
                if tries < TRIES_WITHOUT_LATCH { None } else { Writer::try_begin(&arena) };
            let reading = read(&arena, now);
            if arena.segment.must_read_again(&mut faults)? {
                continue;
            }
            match reading {
                Ok(Reading::Valid(seen)) => return Ok(Some(seen)),
                Ok(Reading::Empty) => return Ok(None),
                Ok(Reading::Overtaken) => tries += 1,
                Err(Nonsense) => self.recover_from_nonsense(&arena)?,
            }
        }
    }

    /// What `look` makes of the key's entry. `None` when it is absent.
    #[inline]
    pub fn look_up<T>(
        &self,
        key: &[u8],
        mut look: impl FnMut(&Arena, Stored<'_>) -> Checked<T>,
    ) -> Result<Option<T>> {
        let seen = self.read(|arena, now| {
            let hash = arena.hash(key);
            arena.read(hash, |mut place, _| match place.seek(arena, hash, key)? {
                Some(entry) if entry.is_live(now) => look(arena, entry).map(Some),
                _ => Ok(None),
            })
        });
        seen.map(Option::flatten)
    }

    /// Runs `write` under the latch.
    #[inline]
    pub fn write<T>(&self, mut write: impl FnMut(&Writer<'_>) -> Attempt<T>) -> Result<T> {
        loop {
            let (arena, _) = self.current()?;
            let latch = arena.root.desk.latch.lock(&arena.segment, self.shm.dir.timeout)?;
            let outcome = match latch.map_or(Ok(None), |latch| Writer::begin(&arena, latch)) {
                Ok(Some(writer)) => write(&writer).inspect_err(|setback| {
                    if matches!(setback, Setback::Retry) {
                        writer.give_way();
                    }
                }),
                Ok(None) => Err(Setback::Retry),
                Err(Nonsense) => Err(Setback::Nonsense),
            };
            arena.segment.confirm()?;
            match outcome {
                Ok(done) => return Ok(done),
                Err(Setback::Failed(error)) => return Err(error),
                Err(Setback::Nonsense) => self.recover_from_nonsense(&arena)?,
                Err(Setback::Retry) if arena.segment.is_unchanged() => {}
                Err(Setback::Retry) => self.reopen(&arena)?,
            }
        }
    }

    /// Stores a value, after making what room this object may.
    #[inline(always)]
    pub fn put<'a>(
        &self,
        writer: &Writer<'a>,
        mut slot: Slot<'a, '_>,
        value: &[u8],
        expiry: u64,
    ) -> Attempt<()> {
        self.check_size(writer.arena, value)?;
        if !writer.has_room(&slot, value)? {
            self.require(writer.arena, writer.make_room(&mut slot, value, self.options.evict)?)?;
        }
        Ok(writer.put(&slot, value, expiry)?)
    }

    #[inline]
    pub fn check_size(&self, arena: &Arena, value: &[u8]) -> Result<()> {
        if value.len() <= arena.max_value {
            return Ok(());
        }
        Err(self.too_large(arena, value.len()))
    }

    #[cold]
    fn too_large(&self, arena: &Arena, length: usize) -> Error {
        let (name, size, max) = (&self.options.name, arena.segment.length(), arena.max_value);
        let message = format!(
            "A value of {length} bytes is too large for the table {name}, whose {size} bytes allow \
             at most {max}. Raise $size"
        );
        Error::new(ErrorKind::Full, message)
    }

    pub fn require(&self, arena: &Arena, room: Room) -> Attempt<()> {
        match room {
            Room::Enough => Ok(()),
            Room::NotYet => Err(Setback::Retry),
            Room::Lacking => {
                let (name, size) = (&self.options.name, arena.segment.length());
                let message = format!(
                    "The table {name} is full: it has {size} bytes. Raise $size, or pass evict: true"
                );
                Err(Error::new(ErrorKind::Full, message).into())
            }
        }
    }
}
