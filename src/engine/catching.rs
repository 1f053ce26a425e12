//! Turning what the user's code threw into the reason that a job keeps.

use rsipc_core::{Error, ErrorKind, Result};

use super::bailout::protect;
use super::exceptions::pending_exception;
use super::ffi::{self, zend_object};
use super::memory::is_out_of_memory;

/// As "Class: message" where the error stands for an exception, which stays on its way.
/// `None` for what no `catch` may stop: an `exit`, a fatal error, or the end of a suspended Fiber.
pub fn reason_for(error: &Error) -> Option<Vec<u8>> {
    if is_out_of_memory() {
        return None;
    }
    // SAFETY: this thread's globals, which keep the exception alive. Reading runs no user code.
    unsafe {
        let thrown = (*ffi::executor()).exception;
        if thrown.is_null() {
            return match error.kind() {
                ErrorKind::Invalid(name) => Some(format!("The {name} {error}").into()),
                _ => Some(error.message().into()),
            };
        }
        if ffi::zend_is_unwind_exit(thrown) || ffi::zend_is_graceful_exit(thrown) {
            return None;
        }
        Some(describe(thrown))
    }
}

/// # Safety
/// `thrown` must be a live `Throwable`.
pub(super) unsafe fn describe(thrown: *mut zend_object) -> Vec<u8> {
    // SAFETY: the caller's promise, and both texts are copied before any PHP code runs.
    let (name, message) = unsafe { (ffi::bytes_of((*(*thrown).ce).name), message_of(thrown)) };
    // The name of an anonymous class goes on, after a NUL, with where it was declared.
    [name.split(|&byte| byte == 0).next().unwrap_or_default(), b": ", message].concat()
}

/// Ends the exception that the error stands for, if there is one, and gives its reason.
pub fn catch(error: Error) -> Result<Vec<u8>> {
    let reason = reason_for(&error).ok_or(error)?;
    // SAFETY: a function of ours is running, in no critical section: this may run destructors.
    protect(|| unsafe { ffi::zend_clear_exception() });
    pending_exception().map(|()| reason)
}

/// Ends the pending exception if it is the `Error` by which PHP says that the stack is used up.
pub(super) fn catch_stack_overflow() -> bool {
    // SAFETY: as in `reason_for` and `catch`.
    unsafe {
        let thrown = (*ffi::executor()).exception;
        let is_overflow = !thrown.is_null()
            && (*thrown).ce == ffi::zend_ce_error
            && message_of(thrown).starts_with(b"Maximum call stack size");
        if is_overflow {
            protect(|| ffi::zend_clear_exception());
        }
        is_overflow
    }
}

/// # Safety
/// `thrown` must be a live `Throwable`, and no PHP code may run while the result is in use.
unsafe fn message_of<'a>(thrown: *mut zend_object) -> &'a [u8] {
    // SAFETY: `Exception` and `Error` both declare the message first, so it is in the first slot.
    let message = unsafe { &(*thrown).properties_table[0] };
    message.dereference().zend_str().map_or(b"", |message| message.as_bytes())
}
