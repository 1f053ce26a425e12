//! Locks and semaphores. A *hold* is one successful acquire, until it ends.
//!
//! A hold is *bound* to its object, request and process, or *detached* from all three and known by
//! its owner token. [`LockHandle`] has all the logic that back ends share. Under it, a back end's
//! [`RawLock`] makes single attempts.

mod factory;
mod handle;
mod raw;
mod spec;

pub use factory::LockFactory;
pub use handle::{
    LockHandle, ScopedResult, is_held_by_this_thread, synchronized, synchronized_all,
};
pub use raw::{
    Convertible, Detachable, Expiring, Fenced, Forcible, LockExtensions, LockProvider,
    LockShortcuts, LockStatus, RawLock, ReleaseKind, UpgradeResult,
};
pub use spec::{Holder, LockKind, LockMode, LockSpec};
