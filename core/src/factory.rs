//! From a DSN to a back end. This is the only module that knows them all.

use std::cell::RefCell;
use std::rc::Rc;

use crate::backend::{Backend, Driver, Providers, flock, redis, shm, sqlite, sysv};
use crate::broker::{Broker, OpenBroker, PayloadFormat, WithStatus};
use crate::capability::{Capabilities, Capability, Support};
use crate::dsn::{Dsn, STATUS, malformed};
use crate::sync::LockProvider;
use crate::table::TableProvider;
use crate::{Error, Result, os};

pub const DEFAULT_DSN: &str = "local://";

/// What that DSN's locks and atomics are made of. A host names these to have their fast paths inlined.
pub type DefaultLock = shm::ShmLock;
pub type DefaultAtomic = shm::ShmAtomic;

/// The driver of the broker in this module of `backend`.
#[cfg(any(feature = "amqp", feature = "gearman"))]
macro_rules! broker_driver {
    ($module:ident) => {
        Driver {
            schemes: crate::backend::$module::SCHEMES,
            is_alias: |_| false,
            capabilities: crate::backend::$module::CAPABILITIES,
            open: |dsn| open_broker(dsn, crate::backend::$module::open),
        }
    };
}

pub const DRIVERS: &[Driver] = &[
    LOCAL,
    shm::DRIVER,
    flock::DRIVER,
    sysv::DRIVER,
    redis::DRIVER,
    shm::MEMORY_DRIVER,
    #[cfg(feature = "amqp")]
    broker_driver!(amqp),
    #[cfg(feature = "gearman")]
    broker_driver!(gearman),
];

/// `shm://`, but with its queues in SQLite.
const LOCAL: Driver = Driver {
    schemes: &["local"],
    is_alias: |_| false,
    capabilities: shm::DRIVER.capabilities.and(sqlite::CAPABILITIES),
    open: |dsn| {
        sqlite::with_queues_on_disk(dsn, |dsn| {
            let shm = Rc::new(shm::Shm::new(dsn)?);
            Ok((Providers::all(shm.clone()), shm))
        })
    },
};

/// Bounds the descriptors and mappings of a worker that meets ever more DSNs.
const MOST_OPEN: usize = 64;

/// A back end that [`open`] does not remember.
pub fn create(mut dsn: Dsn) -> Result<Rc<Backend>> {
    let driver = DRIVERS.iter().find(|driver| driver.serves(&dsn.scheme));
    let driver = driver.ok_or_else(|| {
        let mut known = Vec::from_iter(DRIVERS.iter().flat_map(|driver| driver.schemes).copied());
        let last = known.pop().unwrap_or_default();
        malformed(format!("the scheme {:?} is none of {} and {last}", dsn.scheme, known.join(", ")))
    })?;
    let given = dsn.clone();
    let providers = (driver.open)(&mut dsn)?;
    dsn.finish()?;
    let mut capabilities = driver.capabilities;
    if providers.broker.as_ref().is_some_and(|open| open.has_status) {
        capabilities = capabilities.and(Capabilities::OF_STATUS);
    }
    let support = Support { scheme: driver.name(), capabilities, schemes_with };
    Ok(Rc::new(Backend::new(providers, support, given)))
}

#[cfg_attr(not(any(feature = "amqp", feature = "gearman")), expect(dead_code))]
fn open_broker(
    dsn: &mut Dsn,
    open: fn(&mut Dsn, PayloadFormat) -> Result<Rc<dyn Broker>>,
) -> Result<Providers> {
    let payload = PayloadFormat::take_from(dsn)?;
    let status = dsn.take(STATUS).map(|status| open_status(&status)).transpose()?;
    let (broker, has_status) = (open(dsn, payload)?, status.is_some());
    let broker = match status {
        Some((tables, locks)) => Rc::new(WithStatus { broker, tables, locks }),
        None => broker,
    };
    Ok(Providers::of_broker(OpenBroker { broker, payload, has_status }))
}

fn open_status(dsn: &str) -> Result<(Rc<dyn TableProvider>, Rc<dyn LockProvider>)> {
    let in_status = |error: Error| {
        error.reworded(|message| match message.strip_prefix(malformed("").message()) {
            Some(problem) => format!("has no valid DSN in its option status: {problem}"),
            None => message.to_owned(),
        })
    };
    let backend = Dsn::parse(dsn.as_bytes()).and_then(create).map_err(in_status)?;
    backend.providers.tables.clone().zip(backend.providers.locks.clone()).ok_or_else(|| {
        let able = schemes_with(Capability::Tables).join("://, ");
        malformed(format!("the option status must name a back end with tables: {able}://"))
    })
}

fn schemes_with(capability: Capability) -> Vec<&'static str> {
    DRIVERS.iter().filter(|driver| driver.capabilities.has(capability)).map(Driver::name).collect()
}

type OpenBackend = (Box<[u8]>, Rc<Backend>);

thread_local! {
    /// The most recently used comes first.
    static OPEN: RefCell<Vec<OpenBackend>> = const { RefCell::new(Vec::new()) };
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
fn bring_to_front(open: &mut Vec<OpenBackend>, dsn: &[u8]) -> Result<()> {
    if let Some(position) = open.iter().position(|(text, _)| **text == *dsn) {
        open[..=position].rotate_right(1);
        return Ok(());
    }
    os::fork::watch();
    open.insert(0, (dsn.into(), create(Dsn::parse(dsn)?)?));
    open.truncate(MOST_OPEN);
    Ok(())
}
