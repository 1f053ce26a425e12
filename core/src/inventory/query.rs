//! Which part of a namespace an operator asks for.

use crate::name::Name;
use crate::sync::LockKind;

/// By default it asks for everything.
#[derive(Clone, Default)]
pub struct InspectQuery {
    /// Leaves out locks and semaphores, of which there may be very many.
    pub skips_holds: bool,
    /// Text that a name must contain.
    pub filter: Vec<u8>,
    /// The most locks to list, and the most semaphores. Totals cover the others too.
    pub limit: Option<usize>,
    /// A lock's name must start with one of these, unless there is none.
    pub lock_prefixes: Vec<Vec<u8>>,
    /// For a back end that cannot list its queues.
    pub queues: Vec<Name>,
    /// Whether a sample will do, where reading every lock is slow.
    pub may_estimate: bool,
}

impl InspectQuery {
    /// For finding what is unreadable, which takes a look at every hold but no list of them.
    pub fn listing_no_holds() -> Self {
        Self { limit: Some(0), ..Self::default() }
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        self.filter.is_empty() || name.windows(self.filter.len()).any(|part| part == self.filter)
    }

    pub fn has_prefix_of(&self, kind: LockKind, name: &[u8]) -> bool {
        kind != LockKind::Lock
            || self.lock_prefixes.is_empty()
            || self.lock_prefixes.iter().any(|prefix| name.starts_with(prefix))
    }
}
