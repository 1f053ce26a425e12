//! PHP's sessions: each is an entry of one table, and a bound lock from its read to its close.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::backend::Backend;
use crate::name::{Name, Owner};
use crate::os::fork::Epoch;
use crate::sync::{LockHandle, LockKind, LockMode, LockSpec};
use crate::table::Table;
use crate::value::{self, Item, ValueReader, ValueWriter};
use crate::{Error, ErrorKind, Result, time};

const TABLE: &[u8] = b"php-sessions";
const LOCK_PREFIX: &[u8] = b"php-session:";

/// An id is a password, and an operator can list keys and locks. So they have its digest.
type Key = [u8; 40];

/// One request's use of the sessions. Signal handlers may call it while it waits.
pub struct Sessions {
    backend: Rc<Backend>,
    table: Table,
    locked: RefCell<Option<(Key, Rc<LockHandle>)>>,
    /// A read was cut short. PHP still saves the empty session that it had prepared.
    is_unread: Cell<bool>,
    epoch: Epoch,
}

impl Sessions {
    pub fn open(backend: Rc<Backend>) -> Result<Self> {
        let table = backend.table(Name::new(TABLE)?, None, false)?;
        let (locked, is_unread) = Default::default();
        Ok(Self { backend, table, locked, is_unread, epoch: Epoch::current() })
    }

    pub fn exists(&self, id: &[u8]) -> Result<bool> {
        self.table.has(&key_of(id))
    }

    /// Waits for the session's lock. A new session is stored at once, so that strict mode accepts its
    /// cookie from the next request while this one is still running.
    pub fn read<T>(&self, id: &[u8], seconds: i64, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let (key, mut stored) = (key_of(id), Vec::new());
        self.is_unread.set(true);
        self.lock(&key)?;
        if !self.table.get(&key, &mut stored)? {
            stored = encode(b"");
            self.table.add(&key, &stored, ttl(seconds))?;
        }
        let Item::String(data) = ValueReader::new(&stored)?.item()? else {
            return Err(value::damaged("a session is not a string"));
        };
        let taken = take(data);
        self.is_unread.set(false);
        Ok(taken)
    }

    pub fn write(&self, id: &[u8], data: &[u8], seconds: i64) -> Result<()> {
        if !self.may_write() {
            return Ok(());
        }
        let key = key_of(id);
        if !self.lock(&key)?.is_held()? {
            let message = "The session was not saved, because its lock was lost and another \
                           request may have changed it";
            return Err(Error::new(ErrorKind::Lost, message));
        }
        self.table.set(&key, &encode(data), ttl(seconds)).map_err(|error| match error.kind() {
            ErrorKind::Invalid(_) => Error::invalid("$_SESSION", error.message()),
            _ => error,
        })
    }

    /// For data that has not changed. It is written only if it has expired during the request.
    pub fn touch(&self, id: &[u8], data: &[u8], seconds: i64) -> Result<()> {
        if self.may_write() && !self.table.touch(&key_of(id), ttl(seconds))? {
            self.write(id, data, seconds)?;
        }
        Ok(())
    }

    pub fn destroy(&self, id: &[u8]) -> Result<()> {
        self.table.delete(&key_of(id)).map(drop)
    }

    /// A forked child leaves the session to its parent, which has the lock.
    fn may_write(&self) -> bool {
        !self.is_unread.get() && self.epoch.is_current()
    }

    /// The lock stays until this is dropped, or locks another session.
    fn lock(&self, key: &Key) -> Result<Rc<LockHandle>> {
        if let Some((_, lock)) = self.locked.borrow().as_ref().filter(|(held, _)| held == key) {
            return Ok(lock.clone());
        }
        self.locked.take();
        let name = Name::new(&[LOCK_PREFIX, key].concat())?;
        let spec = LockSpec {
            kind: LockKind::Lock,
            name,
            ttl: None,
            detached: false,
            owner: Owner::random(),
        };
        let lock = self.backend.lock(spec)?;
        lock.acquire(LockMode::Exclusive, None)?;
        self.locked.replace(Some((*key, lock.clone())));
        Ok(lock)
    }
}

fn key_of(id: &[u8]) -> Key {
    let mut key = [0; _];
    hex::encode_to_slice(&Sha256::digest(id)[..size_of::<Key>() / 2], &mut key).expect("it fits");
    key
}

fn encode(data: &[u8]) -> Vec<u8> {
    let mut value = Vec::with_capacity(data.len() + 16);
    ValueWriter::new(&mut value).item(Item::String(data));
    value
}

fn ttl(seconds: i64) -> Option<Duration> {
    Some(Duration::from_secs(seconds.max(1) as u64)).filter(|&ttl| ttl < time::LONGEST)
}
