//! `sysv://`: semaphores in the kernel, which gives back a dead process's permits by itself
//! (`SEM_UNDO`).

mod keyed;
mod label;
mod named;
mod semaphore;

use std::io;
use std::rc::Rc;

use self::keyed::SemGetProtocol;
use self::named::NamedProtocol;
use self::semaphore::SysvSemaphore;
use super::{Driver, Providers};
use crate::capability::{Capabilities, Capability};
use crate::dsn::{Dsn, malformed};
use crate::inventory::{InspectQuery, Inspector, Inventory, LockReport, Unreadable};
use crate::name::Name;
use crate::os::access::Access;
use crate::os::markers;
use crate::os::remedy::Object;
use crate::os::semaphore_set::{SemOp, SemaphoreSet};
use crate::sync::{Holder, LockKind, LockProvider, LockSpec, RawLock};
use crate::{Error, Result};

pub const DRIVER: Driver = Driver {
    schemes: &["sysv"],
    is_alias: |_| false,
    capabilities: Capabilities::of(&[Capability::Semaphores, Capability::InstantRecovery]),
    open: |dsn| {
        let sysv = Rc::new(Sysv::new(dsn)?);
        Ok(Providers { locks: Some(sysv.clone()), ..Providers::new(sysv) })
    },
};

/// What the values of a set mean: our own layout (`named.rs`) or that of PHP's `sem_get` (`keyed.rs`).
/// Counts and limits are at least 1.
trait Protocol {
    /// Finds or creates the name's set. Each call is followed by one to `detach`.
    fn attach(&self, name: &Name, limit: i16) -> Result<SemaphoreSet>;

    /// Equal for names that share a set.
    fn hash(&self, name: &Name) -> u64;

    /// The one atomic `semop` that takes `count` permits, unless that would pass `limit`.
    fn acquire_ops(&self, count: i16, limit: i16) -> Vec<SemOp>;

    /// Whether an acquire failed because the set is being removed, and not because it is busy.
    fn is_closed(&self, _set: SemaphoreSet) -> Result<bool> {
        Ok(false)
    }

    /// Gives back `count` permits, which may be none. False when the set is gone.
    fn detach(&self, set: SemaphoreSet, count: i16) -> Result<bool>;

    fn available(&self, name: &Name, limit: u32) -> Result<u32>;

    fn report(&self) -> Result<Vec<LockReport>>;

    fn unreadable(&self) -> Result<Vec<Unreadable>> {
        Ok(Vec::new())
    }

    fn remove_damaged(&self, _name: &Name) -> Result<bool> {
        Ok(false)
    }
}

pub struct Sysv {
    namespace: String,
    protocol: Box<dyn Protocol>,
    markers: markers::PerProcess,
}

impl Sysv {
    pub fn new(dsn: &mut Dsn) -> Result<Self> {
        dsn.refuse_credentials()?;
        if !dsn.path.is_empty() {
            return Err(malformed("sysv:// takes a name without a slash, as in sysv://myapp"));
        }
        let (access, timeout) = (dsn.take_access()?, dsn.take_timeout()?);
        let markers = markers::PerProcess::default();
        Ok(match dsn.take_as("key", "a 32-bit integer other than 0", parse_key)? {
            Some(key) => Self {
                namespace: format!("sysv://?key={key}"),
                protocol: Box::new(SemGetProtocol { key, access, timeout }),
                markers,
            },
            None => {
                let namespace = format!("sysv://{}", dsn.authority);
                let protocol =
                    Box::new(NamedProtocol { namespace: namespace.clone(), access, timeout });
                Self { namespace, protocol, markers }
            }
        })
    }
}

/// As `ftok()` gives it, or as `ipcs` shows it.
fn parse_key(text: String) -> Option<i32> {
    let key = match text.to_lowercase().strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok()?,
        None => text.parse().ok()?,
    };
    (key != 0 && (i32::MIN.into()..=u32::MAX.into()).contains(&key)).then_some(key as i32)
}

fn failed(cause: io::Error) -> Error {
    Error::backend(match cause.kind() {
        io::ErrorKind::PermissionDenied => {
            "Permission denied for a SysV semaphore. Run this as the user who acquired it"
                .to_owned()
        }
        _ => format!("Cannot use a SysV semaphore: {cause}"),
    })
}

/// As [`failed`], for the first look at a set, which may be another user's.
fn failed_to_attach(cause: io::Error, set: SemaphoreSet, namespace: &str, access: Access) -> Error {
    let is_denied = cause.kind() == io::ErrorKind::PermissionDenied;
    let refusal = |(owner, shared_with)| {
        access.check_existing(Object::Set { namespace, id: set.id() }, owner, shared_with).err()
    };
    is_denied
        .then(|| set.listed_access())
        .flatten()
        .and_then(refusal)
        .unwrap_or_else(|| failed(cause))
}

fn no_more_sets() -> Error {
    let message = "The kernel allows no more semaphore sets: raise the last number of the sysctl \
                   kernel.sem, or use shm://";
    Error::new(crate::ErrorKind::Full, message)
}

/// The kernel does not say who has the permits, so one holder stands for all.
fn anonymous_holder(permits: u32) -> Vec<Holder> {
    Vec::from_iter((permits > 0).then(|| Holder { shared: true, permits, ..Holder::default() }))
}

impl LockProvider for Sysv {
    fn raw_lock(self: Rc<Self>, _: &LockSpec) -> Result<Box<dyn RawLock>> {
        Ok(Box::new(SysvSemaphore::new(self)))
    }
}

impl Inspector for Sysv {
    fn inspect(&self, query: &InspectQuery) -> Result<Inventory> {
        if query.skips_holds {
            return Ok(Inventory::default());
        }
        let mut inventory = Inventory::default();
        for report in self.protocol.report()? {
            inventory.add_hold(query, LockKind::Semaphore, report);
        }
        Ok(Inventory { unreadable: self.protocol.unreadable()?, ..inventory })
    }

    fn location(&self) -> Option<String> {
        Some(self.namespace.clone())
    }

    fn remove_damaged(&self, kind: &str, name: &Name) -> Result<bool> {
        Ok(kind == "semaphore" && self.protocol.remove_damaged(name)?)
    }
}
