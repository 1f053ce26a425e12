//! Keeping to `memory_limit`.
//!
//! Some builds of PHP raise its fatal error only once the running function has returned, and kill
//! the process if that function goes on allocating.

use rsipc_core::{Error, Result};

use super::bailout::protect;
use super::ffi;

/// Bytes that may be allocated between two checks.
pub(super) const CHECK_INTERVAL: usize = 128 << 10;

/// Whether that fatal error is due. Return at once, and throw nothing.
#[inline]
pub(super) fn is_out_of_memory() -> bool {
    // SAFETY: only reads this thread's globals.
    unsafe { ffi::rsipc_is_out_of_memory() }
}

/// Call it before a large allocation, and now and then among many small ones.
/// PHP's own fatal error follows a failure.
#[cold]
pub(super) fn check_memory_limit(size: usize) -> Result<()> {
    // SAFETY: only allocates and frees, within a request.
    match protect(|| unsafe { ffi::rsipc_has_memory_for(size) }) {
        true => Ok(()),
        false => Err(Error::interrupted()),
    }
}
