//! Keeping to `memory_limit`.
//!
//! Some builds of PHP raise its fatal error only once the running function has returned, and kill
//! the process if that function goes on allocating.

use rsipc_core::{Error, ErrorKind, Result};

unsafe extern "C" {
    fn rsipc_has_memory_for(size: usize) -> bool;
}

/// Call it before a large allocation, and now and then among many small ones.
/// PHP's own fatal error follows a failure.
#[cold]
pub fn expect_memory(size: usize) -> Result<()> {
    // SAFETY: only allocates and frees, within a request.
    match unsafe { rsipc_has_memory_for(size) } {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Misuse, "The script has reached its memory_limit")),
    }
}
