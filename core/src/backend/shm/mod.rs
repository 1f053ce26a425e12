//! `shm://`: files in shared memory, mapped by every process that uses them.

mod atomic;
mod control;
mod handover;
mod limiter;
mod locks;
mod old_queue;
mod peers;
mod queue;
mod segment;
mod storage;
mod survey;
mod table;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use self::atomic::AtomicSegment;
pub use self::atomic::ShmAtomic;
use self::limiter::ShmLimiter;
use self::locks::LockTables;
pub use self::locks::ShmLock;
use self::peers::PeerWords;
use self::queue::{QueueFile, ShmQueue};
use self::segment::SegmentDir;
use self::segment::cache::Cache;
use self::survey::Survey;
use self::table::{ShmTable, TABLE, TableFile};
use super::roster::Roster;
use super::{Driver, Providers};
use crate::Result;
use crate::atomic::{AtomicProvider, RawAtomic};
use crate::capability::{Capabilities, Capability};
use crate::dsn::{Dsn, malformed};
use crate::inventory::{InspectQuery, Inspector, Inventory};
use crate::limiter::{LimiterProvider, RawLimiter};
use crate::name::Name;
use crate::os::access::Access;
use crate::os::folder::{DirSpec, Trust};
use crate::os::memory_folder::MemoryFolder;
use crate::queue::{QueueOptions, QueueProvider, RawQueue};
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
        Capability::RateLimits,
    ])
    .and(Capabilities::OF_QUEUES),
    open: |dsn| Ok(Providers::all(Rc::new(Shm::new(dsn)?))),
};

/// The same code, on files that only this process has.
pub const MEMORY_DRIVER: Driver = Driver {
    schemes: &["memory"],
    open: |dsn| Ok(Providers::all(Rc::new(Shm::in_memory(dsn)?))),
    ..DRIVER
};

const DEFAULT_FOLDER: &str = "/dev/shm/rsipc";
const LONGEST_NAMESPACE: usize = 200;

pub struct Shm {
    dir: Rc<SegmentDir>,
    /// The folder's path as text.
    namespace: String,
    locks: Rc<LockTables>,
    tables: Rc<Cache<TableFile>>,
    limiters: Rc<Cache<TableFile>>,
    atomics: Cache<AtomicSegment>,
    any_job_on_disk: control::OpenAnyJob,
    /// Where `local://` of this name keeps its queues, unless it is told otherwise.
    data_folder: PathBuf,
    queues: Cache<QueueFile>,
    peer_words: PeerWords,
    roster: Roster,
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
                    "{0}:// takes a name of up to {LONGEST_NAMESPACE} bytes without a slash, \
                     or an absolute path as in {0}:///a/dir",
                    dsn.scheme
                )));
            }
        };
        let path: PathBuf = PathBuf::from(namespace).components().collect();
        Self::in_folder(DirSpec { path, access: dsn.take_access()?, trust }, dsn)
    }

    fn in_memory(dsn: &mut Dsn) -> Result<Self> {
        dsn.refuse_credentials()?;
        let name = format!("memory://{}{}", dsn.authority, dsn.path);
        let trust = Trust::Private(MemoryFolder::named(&name));
        let access = Access { user: None, group: None };
        Self::in_folder(DirSpec { path: name.into(), access, trust }, dsn)
    }

    fn in_folder(spec: DirSpec, dsn: &mut Dsn) -> Result<Self> {
        let dir = Rc::new(SegmentDir::new(spec, dsn)?);
        Ok(Self {
            namespace: dir.spec.path.display().to_string(),
            locks: Rc::new(LockTables::new(dir.clone(), dsn)?),
            roster: Roster::of(dir.spec.clone()),
            dir,
            tables: Rc::default(),
            limiters: Rc::default(),
            atomics: Cache::default(),
            any_job_on_disk: Default::default(),
            data_folder: super::data_folder::default_for(dsn),
            queues: Cache::default(),
            peer_words: PeerWords::default(),
        })
    }
}

impl LockProvider for Shm {
    fn raw_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>> {
        Ok(Box::new(ShmLock::new(self.locks.clone(), spec)?))
    }
}

impl TableProvider for Shm {
    fn raw_table(self: Rc<Self>, spec: TableSpec) -> Result<Rc<dyn RawTable>> {
        Ok(Rc::new(ShmTable::open(self.dir.clone(), self.tables.clone(), spec, &TABLE)?))
    }

    fn timeout(&self) -> Duration {
        self.dir.timeout
    }
}

impl LimiterProvider for Shm {
    fn raw_limiter(self: Rc<Self>, name: &Name) -> Result<Box<dyn RawLimiter>> {
        Ok(Box::new(ShmLimiter::open(self.dir.clone(), self.limiters.clone(), name)?))
    }
}

impl AtomicProvider for Shm {
    fn raw_atomic(self: Rc<Self>, name: &Name, initial: i64) -> Result<Box<dyn RawAtomic>> {
        Ok(Box::new(ShmAtomic::open(self, name, initial)?))
    }
}

impl QueueProvider for Shm {
    fn raw_queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn RawQueue>> {
        let spec = options.address.clone();
        Ok(Rc::new(ShmQueue::open(self, spec)?))
    }
}

impl Inspector for Shm {
    fn inspect(&self, query: &InspectQuery) -> Result<Inventory> {
        let (mut inventory, mut survey) = (Inventory::default(), Survey::new(self)?);
        if !query.skips_holds {
            survey.shared_file(locks::FILE, || locks::report(&self.dir, query, &mut inventory))?;
        }
        inventory.tables = table::report(&mut survey, &TABLE)?;
        inventory.limiters = limiter::report(&mut survey)?;
        inventory.atomics = atomic::report(&mut survey)?;
        control::report(&mut survey)?;
        peers::report(&mut survey)?;
        inventory.queues = queue::inspect(&mut survey)?;
        inventory.storage.push(self.dir.usage()?);
        Ok(Inventory { unreadable: survey.unreadable, ..inventory })
    }

    fn location(&self) -> Option<String> {
        Some(self.namespace.clone())
    }

    fn remove_damaged(&self, kind: &str, name: &Name) -> Result<bool> {
        survey::remove_damaged(self, kind, name)
    }
}
