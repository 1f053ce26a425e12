//! Single flight: computing a missing value once, under a bound lock of the table's own back end.

use std::rc::Rc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::Table;
use crate::name::{Name, Owner, Quoted};
use crate::runtime::host::CrashGuard;
use crate::sync::{LockHandle, LockKind, LockMode, LockSpec, synchronized};
use crate::{Error, ErrorKind, Result};

/// How much of the table's name and of the key a lock's name shows, for whoever inspects the locks.
const SHOWN_BYTES: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub enum Remembered<T> {
    /// The buffer holds the stored value.
    Found,
    Computed(T),
}

impl Table {
    /// For a key that the caller found absent. Has `compute` fill the emptied `value` and stores that,
    /// or reads what another has stored by then. One process computes while the others wait; if it
    /// fails or dies, the next takes over.
    pub fn compute_once<T>(
        &self,
        key: &[u8],
        ttl: Option<Duration>,
        timeout: Option<Duration>,
        value: &mut Vec<u8>,
        compute: impl FnOnce(&mut Vec<u8>) -> Result<T>,
    ) -> Result<Remembered<T>> {
        let lock = self.lock_for_key("remember", key, None)?;
        let _guard = CrashGuard(&lock);
        let mut was_admitted = false;
        let outcome = synchronized(&lock, LockMode::Exclusive, timeout, || {
            was_admitted = true;
            if self.get(key, value)? {
                return Ok(Remembered::Found);
            }
            value.clear();
            let computed = compute(value)?;
            self.set(key, value, ttl)?;
            Ok(Remembered::Computed(computed))
        });
        match outcome {
            // A lost lock costs only a second computation.
            Ok(scoped) => Ok(scoped.value),
            Err(error) if !was_admitted => self.after_failed_wait(key, value, error),
            Err(error) => Err(error),
        }
    }

    /// The value may have been stored by now, though other waiters are still ahead of this one.
    #[cold]
    fn after_failed_wait<T>(
        &self,
        key: &[u8],
        value: &mut Vec<u8>,
        error: Error,
    ) -> Result<Remembered<T>> {
        if !matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Deadlock) {
            return Err(error);
        }
        if self.get(key, value)? {
            return Ok(Remembered::Found);
        }
        let (key, table) = (Quoted(key), &self.name);
        let message = format!("The key {key} of the table {table} is being computed. {error}");
        Err(Error::new(error.kind(), message))
    }

    /// The digest keeps the lock apart from every other key's, and from the user's own.
    pub(super) fn lock_for_key(
        &self,
        purpose: &str,
        key: &[u8],
        ttl: Option<Duration>,
    ) -> Result<Rc<LockHandle>> {
        let table = self.name.as_bytes();
        let digest = Sha256::new().chain_update(self.name.digest()).chain_update(key).finalize();
        let digest = hex::encode(&digest[..16]);
        let [table, key] = [table, key].map(|bytes| &bytes[..bytes.len().min(SHOWN_BYTES)]);
        let name = Name::new(&[purpose.as_bytes(), table, key, digest.as_bytes()].join(&b':'))?;
        let spec =
            LockSpec { kind: LockKind::Lock, name, ttl, detached: false, owner: Owner::random() };
        self.locks.open_best_effort(spec)
    }
}
