//! `key=N`: the one set that PHP's `sem_get(N)` uses, whatever the name.
//!
//! Whoever becomes its first user sets the limit. `sem_get` does that under a lock; here it is one
//! step, so a process of ours that stops keeps nobody out. The set is never removed.

use std::io;
use std::time::Duration;

use super::{Protocol, anonymous_holder, failed, failed_to_attach, no_more_sets};
use crate::inventory::LockReport;
use crate::name::Name;
use crate::os::access::Access;
use crate::os::semaphore_set::{SemOp, SemaphoreSet, unless_gone};
use crate::runtime::wait;
use crate::{Error, ErrorKind, Result};

const FREE: u16 = 0;
const USERS: u16 = 1;
/// Not zero while a `sem_get` is joining.
const JOINING: u16 = 2;
const SIZE: usize = 3;

pub struct SemGetProtocol {
    pub key: i32,
    pub access: Access,
    pub timeout: Duration,
}

impl SemGetProtocol {
    fn find(&self) -> Result<Option<SemaphoreSet>> {
        match SemaphoreSet::find(self.key, SIZE) {
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                Err(Error::backend(format!("The SysV key {} was not made by sem_get()", self.key)))
            }
            found => unless_gone(found).map_err(failed),
        }
    }

    fn create(&self) -> Result<()> {
        let owned = |set: SemaphoreSet| set.hand_to(self.access.owner(), self.access.group);
        match SemaphoreSet::create(self.key, SIZE, 0o600).and_then(owned) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(no_more_sets()),
            outcome => outcome.map_err(failed),
        }
    }

    fn failed_to_attach(&self, cause: io::Error, set: SemaphoreSet) -> Error {
        failed_to_attach(cause, set, &format!("sysv://?key={}", self.key), self.access)
    }

    /// The set and its free permits, while it has users.
    fn in_use(&self) -> Result<Option<(SemaphoreSet, u16)>> {
        let Some(set) = self.find()? else { return Ok(None) };
        let values =
            unless_gone(set.values()).map_err(|cause| self.failed_to_attach(cause, set))?;
        Ok(values.filter(|it| it[USERS as usize] > 0).map(|it| (set, it[FREE as usize])))
    }
}

fn try_join(set: SemaphoreSet, limit: i16) -> io::Result<bool> {
    let values = set.values()?;
    let mut steps = vec![SemOp::is_zero(JOINING)];
    if values[USERS as usize] == 0 {
        let emptying = SemOp::add(FREE, -(values[FREE as usize] as i16));
        steps.extend([
            SemOp::is_zero(USERS),
            emptying,
            SemOp::is_zero(FREE),
            SemOp::add(FREE, limit),
        ]);
    } else {
        steps.extend([SemOp::add(USERS, -1), SemOp::add(USERS, 1)]);
    }
    steps.push(SemOp::add(USERS, 1).undone_at_exit());
    set.try_apply(&steps)
}

impl Protocol for SemGetProtocol {
    fn attach(&self, _: &Name, limit: i16) -> Result<SemaphoreSet> {
        let attempt = || {
            let Some(set) = self.find()? else { return self.create().map(|()| None) };
            let joined = unless_gone(try_join(set, limit))
                .map_err(|cause| self.failed_to_attach(cause, set))?;
            Ok((joined == Some(true)).then_some(set))
        };
        wait::poll_until(self.timeout, attempt)?.ok_or_else(|| {
            let message =
                format!("Timed out behind a process that is stopped in sem_get({})", self.key);
            Error::new(ErrorKind::Timeout, message)
        })
    }

    fn hash(&self, _: &Name) -> u64 {
        0
    }

    fn acquire_ops(&self, count: i16, _: i16) -> Vec<SemOp> {
        vec![SemOp::add(FREE, -count).undone_at_exit()]
    }

    fn detach(&self, set: SemaphoreSet, count: i16) -> Result<bool> {
        let giving = (count > 0).then(|| SemOp::add(FREE, count).undone_at_exit());
        let steps =
            Vec::from_iter(giving.into_iter().chain([SemOp::add(USERS, -1).undone_at_exit()]));
        Ok(unless_gone(set.try_apply(&steps)).map_err(failed)? == Some(true))
    }

    fn available(&self, _: &Name, limit: u32) -> Result<u32> {
        Ok(self.in_use()?.map_or(limit, |(_, free)| free.into()))
    }

    /// The set does not keep its limit, so only an exhausted one is known to have holders.
    fn report(&self) -> Result<Vec<LockReport>> {
        Ok(Vec::from_iter(self.in_use()?.map(|(set, free)| {
            let (name, holders) = (self.key.to_string(), anonymous_holder((free == 0).into()));
            LockReport::of_anonymous_waiters(name.into(), holders, set.waiters(FREE).unwrap_or(0))
        })))
    }
}
