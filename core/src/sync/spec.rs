//! What a caller asks of a lock or semaphore, and what it can learn about the holders.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::capability::{Capability, Support};
use crate::name::{Name, Owner, Quoted};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockKind {
    Lock,
    Semaphore,
}

impl LockKind {
    #[inline]
    pub(super) fn capability(self) -> Capability {
        match self {
            Self::Lock => Capability::Locks,
            Self::Semaphore => Capability::Semaphores,
        }
    }
}

impl Display for LockKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lock => "lock",
            Self::Semaphore => "semaphore",
        })
    }
}

/// What a lock or semaphore object was constructed with.
#[derive(Clone, Debug)]
pub struct LockSpec {
    pub kind: LockKind,
    pub name: Name,
    pub ttl: Option<Duration>,
    pub detached: bool,
    pub owner: Owner,
}

impl LockSpec {
    /// Refuses what the back end cannot do.
    #[inline]
    pub(super) fn check(&self, support: &Support) -> Result<()> {
        support.require(self.kind.capability())?;
        if self.detached {
            support.require(Capability::Detached)?;
        }
        self.ttl.map_or(Ok(()), |_| support.require(Capability::Ttl))
    }
}

impl Display for LockSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockMode {
    Exclusive,
    Shared,
    /// `count` permits, taken while that makes at most `limit` in all.
    Permits {
        count: u32,
        limit: u32,
    },
}

impl LockMode {
    pub const MAX_PERMITS: u32 = i32::MAX as u32;

    #[inline]
    pub fn of_lock(shared: bool) -> Self {
        if shared { Self::Shared } else { Self::Exclusive }
    }

    pub fn check_limit(limit: i64) -> Result<u32> {
        check_count("limit", limit, Self::MAX_PERMITS)
    }

    pub fn of_semaphore(permits: i64, limit: u32) -> Result<Self> {
        Ok(Self::Permits { count: check_count("permits", permits, limit)?, limit })
    }

    /// Locks and semaphores are one mechanism: holds coexist while their weights add up to a limit.
    pub fn weight(self) -> u64 {
        match self {
            Self::Exclusive => u64::MAX,
            Self::Shared => 1,
            Self::Permits { count, .. } => count.into(),
        }
    }

    /// Whether a hold in this mode can stand beside holds of these weights.
    pub fn fits_beside(self, weights: impl IntoIterator<Item = u64>) -> bool {
        let load = weights.into_iter().fold(0, u64::saturating_add);
        match self {
            Self::Exclusive => load == 0,
            Self::Shared => load < u64::MAX,
            Self::Permits { count, limit } => load.saturating_add(count.into()) <= limit.into(),
        }
    }
}

fn check_count(argument: &'static str, count: i64, max: u32) -> Result<u32> {
    let checked = u32::try_from(count).ok().filter(|count| (1..=max).contains(count));
    checked.ok_or_else(|| Error::invalid(argument, format!("must be between 1 and {max}")))
}

/// One hold on a name. `None` is what the back end cannot know.
#[derive(Clone, Debug, Default)]
pub struct Holder {
    pub owner: Option<Vec<u8>>,
    pub pid: Option<u32>,
    pub host: Option<Vec<u8>>,
    /// True for a semaphore's holders too.
    pub shared: bool,
    pub detached: bool,
    pub age: Option<Duration>,
    /// What is left of it.
    pub ttl: Option<Duration>,
    /// 1 for a lock's holders.
    pub permits: u32,
}

impl Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pid {
            Some(pid) => write!(f, "process {pid}")?,
            None => f.write_str("a process")?,
        }
        if let Some(host) = &self.host {
            write!(f, " on {}", Quoted(host))?;
        }
        if let Some(owner) = &self.owner {
            write!(f, " as owner {}", Quoted(owner))?;
        }
        if let Some(age) = self.age {
            write!(f, " for {:.3} s", age.as_secs_f64())?;
        }
        if self.detached { f.write_str(" (detached)") } else { Ok(()) }
    }
}
