//! From a DSN to a back end. No back end imports another.

mod flock;
mod redis;
mod shm;
mod sysv;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use crate::atomic::RawAtomic;
use crate::dsn::{Dsn, malformed};
use crate::inventory::Inventory;
use crate::name::Name;
use crate::sync::{LockHandle, LockSpec};
use crate::table::{RawTable, TableSpec};
use crate::{Error, ErrorKind, Result, os, queue};

pub const DEFAULT_DSN: &str = "shm://";

const SCHEMES: &str =
    "shm, flock, sysv, redis, rediss, redis+unix, redis+sentinel and redis+cluster";

/// Bounds the descriptors and mappings of a worker that meets ever more DSNs.
const REMEMBERED: usize = 64;

/// One namespace. It lasts across requests, and notices forks by itself.
pub trait Backend {
    /// The state of a new lock or semaphore object.
    fn hold(self: Rc<Self>, spec: LockSpec) -> Result<Rc<LockHandle>>;

    /// The same for a lock that only saves work, so that it may be on a server that can lose it.
    fn best_effort_hold(self: Rc<Self>, spec: LockSpec) -> Result<Rc<LockHandle>> {
        self.hold(spec)
    }

    /// The back end's side of a new queue object.
    fn queue(self: Rc<Self>, _address: queue::QueueSpec) -> Result<Rc<dyn queue::RawQueue>> {
        Err(holds_no_data("queues"))
    }

    /// The back end's side of a new table object.
    fn table(self: Rc<Self>, _options: TableSpec) -> Result<Rc<dyn RawTable>> {
        Err(holds_no_data("tables"))
    }

    /// The back end's side of a new atomic object. Creates the integer if it does not exist.
    fn atomic(self: Rc<Self>, _name: &Name, _initial: i64) -> Result<Box<dyn RawAtomic>> {
        Err(holds_no_data("atomics"))
    }

    /// How long an operation goes on against other processes that keep it from ending.
    fn timeout(&self) -> Duration {
        crate::dsn::DEFAULT_TIMEOUT
    }

    /// Creates nothing, and blocks nobody. Fails only when the whole namespace is out of reach.
    fn inspect(&self) -> Result<Inventory>;

    /// Deletes what [`Self::inspect`] finds damaged under this kind and name. False when it finds none.
    fn remove_damaged(&self, _kind: &str, _name: &Name) -> Result<bool> {
        Ok(false)
    }
}

fn holds_no_data(primitives: &str) -> Error {
    let message = format!("This back end has no {primitives}: use shm:// or redis://");
    Error::new(ErrorKind::Unsupported, message)
}

/// A back end that [`open`] does not remember.
pub fn create(mut dsn: Dsn) -> Result<Rc<Backend>> {
    let backend: Rc<Backend> = match dsn.scheme.as_str() {
        "shm" => Rc::new(shm::Shm::new(&mut dsn)?),
        "flock" => Rc::new(flock::Flock::new(&mut dsn)?),
        scheme if redis::has_scheme(scheme) => Rc::new(redis::Redis::new(&mut dsn)?),
        "sysv" => Rc::new(sysv::Sysv::new(&mut dsn)?),
        unknown => {
            return Err(malformed(format!("the scheme {unknown:?} is none of {SCHEMES}")));
        }
    };
    dsn.finish()?;
    Ok(backend)
}

type Remembered = (Box<[u8]>, Rc<Backend>);

thread_local! {
    /// The most recently used comes first.
    static OPEN: RefCell<Vec<Remembered>> = const { RefCell::new(Vec::new()) };
}

/// A DSN that this thread has used before costs no parsing and no system call.
#[inline(always)]
pub fn open(dsn: &[u8]) -> Result<Rc<Backend>> {
    OPEN.with_borrow_mut(|open| {
        if open.first().is_none_or(|(text, _)| **text != *dsn) {
            bring_to_front(open, dsn)?;
        }
        Ok(open[0].1.clone())
    })
}

#[cold]
fn bring_to_front(open: &mut Vec<Remembered>, dsn: &[u8]) -> Result<()> {
    if let Some(position) = open.iter().position(|(text, _)| **text == *dsn) {
        open[..=position].rotate_right(1);
        return Ok(());
    }
    os::fork::watch();
    open.insert(0, (dsn.into(), create(Dsn::parse(dsn)?)?));
    open.truncate(REMEMBERED);
    Ok(())
}
