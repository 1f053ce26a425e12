//! A large stack of our own, for the work that recurses as deep as a value nests.
//!
//! The caller's stack may be a Fiber's, of any size, and PHP's serializer takes over a kilobyte
//! for each level. Pages of this one cost memory only once they are touched.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;

use rsipc_core::{Error, ErrorKind, Result};

use crate::engine::bailout::protect;
use crate::engine::ffi;

/// Arrays recurse this deep on the caller's stack, and move to the large one here.
pub(super) const SHALLOW: usize = 12;

/// Bytes that writing a value may use: several times what the deepest allowed value needs.
pub(super) const WRITE_LIMIT: usize = 5 << 20;
/// Bytes that reading may use. Far more, so that whatever was written can be read.
pub(super) const READ_LIMIT: usize = 32 << 20;

/// What lies past the limit serves to throw, and to free what was built.
const SIZE: usize = 64 << 20;
/// A whole number of pages on every architecture.
const GUARD: usize = 64 << 10;

struct LargeStack {
    /// Its lowest address, or null until it is first needed.
    start: Cell<*mut c_void>,
    is_in_use: Cell<bool>,
}

thread_local! {
    static STACK: LargeStack =
        const { LargeStack { start: Cell::new(null_mut()), is_in_use: Cell::new(false) } };
}

/// Runs `work` as [`protect`] does, on the large stack. PHP's checks of the stack throw once
/// `limit` bytes of it are in use. `work` must not switch Fibers.
pub(super) fn on_large_stack<T>(limit: usize, work: impl FnOnce() -> T) -> Result<T> {
    STACK.with(|stack| {
        if stack.is_in_use.get() {
            return Ok(protect(work));
        }
        let start = stack.map()?;
        let mut base = start.wrapping_byte_add(SIZE);
        let mut limit = base.wrapping_byte_sub(limit);
        stack.is_in_use.set(true);
        // SAFETY: the mapping is aligned to pages, and nothing else runs on it. Neither a panic
        // nor a bailout leaves the closure, so the bounds are always swapped back.
        let outcome = unsafe {
            ffi::rsipc_swap_stack_bounds(&mut base, &mut limit);
            let outcome = psm::on_stack(start.cast(), SIZE, || {
                catch_unwind(AssertUnwindSafe(|| protect(work)))
            });
            ffi::rsipc_swap_stack_bounds(&mut base, &mut limit);
            outcome
        };
        stack.is_in_use.set(false);
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

impl LargeStack {
    fn map(&self) -> Result<*mut c_void> {
        if !self.start.get().is_null() {
            return Ok(self.start.get());
        }
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: makes a new mapping, and changes only that.
        unsafe {
            let start =
                libc::mmap(null_mut(), SIZE, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                let cause = std::io::Error::last_os_error();
                let message = format!("Cannot reserve {SIZE} bytes of stack for a value: {cause}");
                return Err(Error::new(ErrorKind::Misuse, message));
            }
            libc::mprotect(start, GUARD, libc::PROT_NONE);
            // Or the first touch could cost two megabytes.
            libc::madvise(start, SIZE, libc::MADV_NOHUGEPAGE);
            self.start.set(start);
            Ok(start)
        }
    }
}

impl Drop for LargeStack {
    fn drop(&mut self) {
        // It is in use here if a hook has called C's `exit`.
        if !self.start.get().is_null() && !self.is_in_use.get() {
            // SAFETY: our own mapping, on which nothing runs.
            unsafe { libc::munmap(self.start.get(), SIZE) };
        }
    }
}
