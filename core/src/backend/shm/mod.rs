//! `shm://`: files in shared memory, mapped by every process that uses them.

mod atomic;
mod handover;
mod holds;
mod queue;
mod segment;
mod survey;
mod table;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use self::atomic::{AtomicSegment, ShmAtomic};
use self::holds::{HoldTable, ShmLock};
use self::queue::{OpenHall, ShmQueue};
use self::segment::SegmentDir;
use self::segment::cache::Cache;
use self::survey::Survey;
use self::table::{Arena, ShmTable};
use super::{Driver, Providers};
use crate::Result;
use crate::atomic::{AtomicProvider, RawAtomic};
use crate::capability::{Capabilities, Capability};
use crate::dsn::{Dsn, malformed};
use crate::inventory::{Inspector, Inventory};
use crate::name::Name;
use crate::os::clock::Moment;
use crate::os::folder::{DirSpec, Trust};
use crate::queue::{QueueProvider, QueueSpec, RawQueue};
use crate::sync::{LockProvider, LockSpec, RawLock};
use crate::table::{RawTable, TableProvider, TableSpec};

pub const DRIVER: Driver = Driver {
    schemes: &["shm"],
    is_alias: |_| false,
    capabilities: Capabilities::of(&[
        Capability::Locks,
        Capability::Semaphores,
        Capability::Ttl,
        Capability::Detached,
        Capability::Conversion,
        Capability::Fencing,
        Capability::ForcedRelease,
        Capability::Holders,
        Capability::Abandonment,
        Capability::Fairness,
        Capability::InstantRecovery,
        Capability::Tables,
        Capability::TableLimit,
        Capability::Atomics,
        Capability::Queues,
        Capability::JobLookup,
        Capability::DeadLetters,
        Capability::Progress,
    ]),
    open: |dsn| Ok(Providers::all(Rc::new(Shm::new(dsn)?))),
};

const DEFAULT_FOLDER: &str = "/dev/shm/rsipc";
const LONGEST_NAMESPACE: usize = 200;

pub struct Shm {
    dir: Rc<SegmentDir>,
    /// The folder's path as text.
    namespace: String,
    /// Holds at once, if this process gets to create the segment.
    locks: Option<u32>,
    holds: RefCell<Option<Rc<HoldTable>>>,
    tables: Cache<Arena>,
    atomics: Cache<AtomicSegment>,
    queues: Cache<queue::Arena>,
    hall: OpenHall,
}

impl Shm {
    pub fn new(dsn: &mut Dsn) -> Result<Self> {
        dsn.refuse_credentials()?;
        let (namespace, trust) = match (dsn.authority.as_str(), dsn.path.as_str()) {
            ("", "") => (DEFAULT_FOLDER.to_owned(), Trust::Public),
            ("", path) => (path.to_owned(), Trust::Chosen),
            (name, "") if name.len() <= LONGEST_NAMESPACE && !name.contains('/') => {
                (format!("{DEFAULT_FOLDER}-{name}"), Trust::Public)
            }
            _ => {
                return Err(malformed(format!(
                    "shm:// takes a name of up to {LONGEST_NAMESPACE} bytes without a slash, \
                     or an absolute path as in shm:///a/dir"
                )));
            }
        };
        let path: PathBuf = PathBuf::from(namespace).components().collect();
        let expected = format!("a number from 1 to {}", HoldTable::MAX_LOCKS);
        let is_in_range = |locks| (1..=HoldTable::MAX_LOCKS).contains(&locks).then_some(locks);
        Ok(Self {
            namespace: path.display().to_string(),
            dir: Rc::new(SegmentDir {
                spec: DirSpec { path, access: dsn.take_access()?, trust },
                timeout: dsn.take_timeout()?,
            }),
            locks: dsn.take_as("locks", &expected, is_in_range)?,
            holds: RefCell::default(),
            tables: Cache::default(),
            atomics: Cache::default(),
            queues: Cache::default(),
            hall: OpenHall::default(),
        })
    }

    #[inline]
    fn hold_table(&self) -> Result<Rc<HoldTable>> {
        let mut holds = self.holds.borrow_mut();
        match holds.as_ref().filter(|table| table.segment.is_current(Moment::roughly())) {
            Some(table) => Ok(table.clone()),
            None => {
                holds.take().inspect(|stale| stale.handover.check_now());
                Ok(holds.insert(HoldTable::open(self)?).clone())
            }
        }
    }
}

impl LockProvider for Shm {
    fn raw_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>> {
        Ok(Box::new(ShmLock::new(self, spec)?))
    }
}

impl TableProvider for Shm {
    fn raw_table(self: Rc<Self>, spec: TableSpec) -> Result<Rc<dyn RawTable>> {
        Ok(Rc::new(ShmTable::open(self, spec)?))
    }

    fn timeout(&self) -> Duration {
        self.dir.timeout
    }
}

impl AtomicProvider for Shm {
    fn raw_atomic(self: Rc<Self>, name: &Name, initial: i64) -> Result<Box<dyn RawAtomic>> {
        Ok(Box::new(ShmAtomic::open(self, name, initial)?))
    }
}

impl QueueProvider for Shm {
    fn raw_queue(self: Rc<Self>, spec: QueueSpec) -> Result<Rc<dyn RawQueue>> {
        Ok(Rc::new(ShmQueue::open(self, spec)?))
    }
}

impl Inspector for Shm {
    fn inspect(&self) -> Result<Inventory> {
        let (mut inventory, mut survey) = (Inventory::default(), Survey::new(self)?);
        survey.shared_file(holds::FILE, || {
            HoldTable::open_existing(self)?.map_or(Ok(()), |table| table.report(&mut inventory))
        })?;
        inventory.tables = table::report(&mut survey)?;
        inventory.atomics = atomic::report(&mut survey)?;
        inventory.queues = queue::report(&mut survey)?;
        Ok(Inventory { unreadable: survey.unreadable, ..inventory })
    }

    fn remove_damaged(&self, kind: &str, name: &Name) -> Result<bool> {
        survey::remove_damaged(self, kind, name)
    }
}
