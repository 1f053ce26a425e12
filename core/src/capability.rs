//! What a back end can do. Each declares that once, in its `DRIVER`. The refusals, the conformance
//! suite and the table in docs/backends.md follow from that declaration.

use crate::{Error, Result};

macro_rules! capabilities {
    ($($(#[$doc:meta])* $name:ident: $key:literal, $noun:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Capability {
            $($(#[$doc])* $name,)*
        }

        impl Capability {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// Its name in docs/backends.md and in the PHP tests.
            pub fn key(self) -> &'static str {
                [$($key),*][self as usize]
            }

            /// Completes "flock:// has no …".
            fn noun(self) -> &'static str {
                [$($noun),*][self as usize]
            }
        }
    };
}

capabilities! {
    Locks: "lock", "locks";
    Semaphores: "semaphore", "semaphores";
    /// Holds that expire.
    Ttl: "ttl", "ttl";
    /// Holds that outlive their process.
    Detached: "detached", "detached holds";
    Conversion: "convert", "upgrade or downgrade";
    Fencing: "fence", "fencing";
    ForcedRelease: "force", "forced release";
    /// Each holder's owner, age and ttl are known.
    Holders: "holders", "list of holders";
    /// A holder can tell whether the previous one crashed.
    Abandonment: "abandoned", "record of crashed holders";
    /// No waiter starves.
    Fairness: "fair", "order among waiters";
    /// What a dead process held is free at once, and not after a lease.
    InstantRecovery: "instant", "instant recovery";
    Tables: "table", "tables";
    /// Each table has a size of its own, at which it refuses or evicts.
    TableLimit: "table-limit", "limit for a table";
    Atomics: "atomic", "atomics";
    RateLimits: "rate-limit", "rate limiters";
    Queues: "queue", "queues";
    JobLookup: "lookup", "ids, status or results of jobs";
    DeadLetters: "failed", "list of failed jobs";
    Progress: "progress", "progress of jobs";
    Priorities: "priority", "priorities of jobs";
    Groups: "group", "groups of jobs";
    /// Many jobs are pushed all or none.
    Batches: "batch", "atomic push of many jobs";
    JobListing: "list", "list of jobs";
    Cancellation: "cancel", "cancellation of jobs";
    Pausing: "pause", "pause for a queue";
    /// A queue knows its totals and the bytes that it uses, and can be limited in those.
    QueueStats: "stats", "statistics or size of a queue";
    /// Of pushes, retries and releases.
    Delays: "delay", "delays or back-off";
    /// A job returns from a worker that hangs.
    JobTtl: "job-ttl", "ttl for a job";
    /// A delivery whose worker died counts as an attempt.
    CrashCount: "crashes", "count of the workers that a job has killed";
    SeveralQueues: "pop-any", "wait on several queues";
    Clearing: "clear", "way to remove a queue's jobs";
    /// Clearing takes running jobs from their workers too.
    Revocation: "revoke", "way to take running jobs away";
    /// Each priority is told from the next, and not only -1, 0 and 1.
    AllPriorities: "all-priorities", "priorities beyond -1, 0 and 1";
    /// Every count is known, and right at once.
    ExactCounts: "counts", "exact counts";
    /// Jobs come in the order of their ready times, also after delays and losses.
    ExactOrder: "order", "exact order of jobs";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities(u64);

impl Capabilities {
    /// All that a queue can do.
    pub const OF_QUEUES: Self = Self::of(&[
        Capability::Queues,
        Capability::JobLookup,
        Capability::DeadLetters,
        Capability::Progress,
        Capability::Priorities,
        Capability::Groups,
        Capability::Batches,
        Capability::JobListing,
        Capability::Cancellation,
        Capability::Pausing,
        Capability::QueueStats,
        Capability::Delays,
        Capability::JobTtl,
        Capability::CrashCount,
        Capability::SeveralQueues,
        Capability::Clearing,
        Capability::Revocation,
        Capability::AllPriorities,
        Capability::ExactCounts,
        Capability::ExactOrder,
    ]);

    /// What a broker gains from `status=` in its DSN.
    pub const OF_STATUS: Self =
        Self::of(&[Capability::JobLookup, Capability::Progress, Capability::CrashCount]);

    pub const fn of(list: &[Capability]) -> Self {
        match list {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn has(self, capability: Capability) -> bool {
        self.0 & 1 << capability as u32 != 0
    }
}

/// One back end's capabilities, with what it takes to word a refusal.
#[derive(Clone, Copy)]
pub struct Support {
    pub scheme: &'static str,
    pub capabilities: Capabilities,
    /// The schemes of all back ends that have a capability. Only the factory knows them.
    pub schemes_with: fn(Capability) -> Vec<&'static str>,
}

impl Support {
    #[inline]
    pub fn require(&self, capability: Capability) -> Result<()> {
        self.grant(capability, Some(()))
    }

    /// Gives the part of the back end that implements a capability, if that is declared.
    #[inline]
    pub fn grant<T>(&self, capability: Capability, part: Option<T>) -> Result<T> {
        part.filter(|_| self.capabilities.has(capability)).ok_or_else(|| self.refusal(capability))
    }

    #[cold]
    fn refusal(&self, capability: Capability) -> Error {
        // Only a broker has queues and lacks these.
        if self.capabilities.has(Capability::Queues) && Capabilities::OF_STATUS.has(capability) {
            let fix = "status=<DSN> in its DSN, with the percent-encoded DSN of a back end with \
                       tables, as in status=redis%3A%2F%2Fhost";
            return Error::unsupported(self.scheme, capability.noun(), fix);
        }
        let mut able = (self.schemes_with)(capability);
        let last = able.pop().unwrap_or_default();
        let able = match able.is_empty() {
            true => format!("{last}://"),
            false => format!("{}:// or {last}://", able.join("://, ")),
        };
        Error::unsupported(self.scheme, capability.noun(), &able)
    }
}
