//! What a wait needs from PHP: signal handlers, time limits and fibers.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rsipc_core::Result;
use rsipc_core::host::Host;

use super::callable::Callable;
use super::exceptions::pending_exception;
use super::ffi;
use super::output::Output;

thread_local! {
    static WAIT_HOOK: RefCell<Option<Rc<Callable>>> = const { RefCell::new(None) };
}

pub fn set_wait_hook(hook: Option<Callable>) {
    // The old hook's destructors run once the borrow has ended: they may set another.
    drop(WAIT_HOOK.replace(hook.map(Rc::new)));
}

/// For when the request's memory has gone already.
pub(super) fn forget_wait_hook() {
    std::mem::forget(WAIT_HOOK.take());
}

pub(super) struct Php;

fn interrupt_flag() -> &'static AtomicBool {
    // SAFETY: a one-byte atomic in this thread's globals.
    unsafe { AtomicBool::from_ptr((&raw mut (*ffi::executor()).vm_interrupt).cast()) }
}

impl Host for Php {
    fn has_interrupt(&self) -> bool {
        interrupt_flag().load(SeqCst)
    }

    /// Does what the VM does between two instructions.
    fn run_interrupts(&self) -> Result<()> {
        if self.has_interrupt() {
            // That one is left to the VM.
            super::expect_memory(0)?;
            interrupt_flag().store(false, SeqCst);
            let globals = ffi::executor();
            // SAFETY: a function of ours is running, and by `Host`'s contract it can be left by a jump.
            unsafe {
                if AtomicBool::from_ptr((&raw mut (*globals).timed_out).cast()).load(SeqCst) {
                    ffi::zend_timeout();
                } else if let Some(interrupt) = ffi::zend_interrupt_function {
                    interrupt((*globals).current_execute_data);
                }
            }
        }
        pending_exception()
    }

    fn is_cooperative(&self) -> bool {
        // SAFETY: only reads a counter.
        WAIT_HOOK.with_borrow(Option::is_some) && !unsafe { ffi::zend_fiber_switch_blocked() }
    }

    fn yield_for(&self, nap: Duration) -> Result<()> {
        let Some(hook) = WAIT_HOOK.with_borrow(Clone::clone) else { return Ok(()) };
        hook.call(&mut [nap.into_zval()]).map(drop)
    }

    fn has_crashed(&self) -> bool {
        // SAFETY: this thread's globals.
        unsafe { (*ffi::ext_php_rs_compiler_globals()).unclean_shutdown }
    }

    fn log(&self, message: &str) {
        let line = ffi::c_text(&format!("rsipc: {message}"));
        // SAFETY: works at any stage of a request, and runs none of the user's code.
        unsafe { ffi::php_log_err_with_severity(line.as_ptr(), ffi::LOG_WARNING) };
    }
}
