//! What a wait needs from PHP: signal handlers, time limits and fibers.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::time::Duration;

use rsipc_core::Result;
use rsipc_core::runtime::host::{FiberId, Host};

use super::bailout::{self, protect};
use super::callable::Callable;
use super::exceptions::pending_exception;
use super::ffi;
use super::memory::is_out_of_memory;
use super::output::Output;

thread_local! {
    static WAIT_HOOK: RefCell<Option<Rc<Callable>>> = const { RefCell::new(None) };
}

pub fn set_wait_hook(hook: Option<Callable>) {
    // The old hook's destructors run once the borrow has ended: they may set another.
    drop(WAIT_HOOK.replace(hook.map(Rc::new)));
}

/// For a hook that was set after request shutdown. PHP has freed its objects, so it must not be dropped.
pub(super) fn leak_wait_hook() {
    std::mem::forget(WAIT_HOOK.take());
}

/// The first page of the request's own VM stack. Only a PHP without threads sets it.
static MAIN_STACK: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

#[inline(always)]
fn vm_stack() -> *mut c_void {
    // SAFETY: this thread's globals.
    unsafe { (*ffi::executor()).vm_stack.cast() }
}

/// Call it when a request starts.
pub(super) fn note_main_stack() {
    // SAFETY: PHP has made the request's VM stack.
    unsafe { ffi::rsipc_note_main_stack() };
    if cfg!(not(php_zts)) {
        MAIN_STACK.store(vm_stack(), Relaxed);
    }
}

#[inline(always)]
pub fn current_fiber() -> FiberId {
    if cfg!(not(php_zts)) && vm_stack() == MAIN_STACK.load(Relaxed) {
        return FiberId::MAIN;
    }
    std::hint::cold_path();
    // SAFETY: reads this thread's globals, and its VM stack only while code runs on that.
    FiberId(unsafe { ffi::rsipc_fiber_id() })
}

pub(super) struct PhpHost;

fn interrupt_flag() -> &'static AtomicBool {
    // SAFETY: a one-byte atomic in this thread's globals.
    unsafe { AtomicBool::from_ptr((&raw mut (*ffi::executor()).vm_interrupt).cast()) }
}

impl Host for PhpHost {
    fn has_interrupt(&self) -> bool {
        interrupt_flag().load(SeqCst)
    }

    fn interrupt_word(&self) -> Option<&AtomicU32> {
        // SAFETY: this thread's globals. The aligned word around the flag lies within them, and is only read.
        unsafe {
            let flag = &raw mut (*ffi::executor()).vm_interrupt;
            Some(AtomicU32::from_ptr(flag.map_addr(|address| address & !3).cast()))
        }
    }

    /// Does what the VM does between two instructions.
    fn run_interrupts(&self) -> Result<()> {
        bailout::unwind_if_pending();
        // The interrupt for `memory_limit` is left to the VM.
        if self.has_interrupt() && !is_out_of_memory() {
            interrupt_flag().store(false, SeqCst);
            let globals = ffi::executor();
            // SAFETY: a function of ours is running, and by `Host`'s contract it may unwind.
            protect(|| unsafe {
                if AtomicBool::from_ptr((&raw mut (*globals).timed_out).cast()).load(SeqCst) {
                    ffi::zend_timeout();
                } else if let Some(interrupt) = ffi::zend_interrupt_function {
                    interrupt((*globals).current_execute_data);
                }
            });
        }
        pending_exception()
    }

    fn is_cooperative(&self) -> bool {
        // SAFETY: only reads a counter.
        WAIT_HOOK.with_borrow(Option::is_some) && !unsafe { ffi::zend_fiber_switch_blocked() }
    }

    fn yield_for(&self, duration: Duration) -> Result<()> {
        let Some(hook) = WAIT_HOOK.with_borrow(Clone::clone) else { return Ok(()) };
        hook.call(&mut [duration.into_zval()]).map(drop)
    }

    fn fiber(&self) -> FiberId {
        current_fiber()
    }

    fn has_crashed(&self) -> bool {
        // SAFETY: this thread's globals.
        unsafe { (*ffi::ext_php_rs_compiler_globals()).unclean_shutdown || is_out_of_memory() }
    }

    fn is_crashing(&self) -> bool {
        // SAFETY: this thread's globals, which keep the exception alive.
        let is_exiting = unsafe {
            let thrown = (*ffi::executor()).exception;
            !thrown.is_null() && ffi::zend_is_unwind_exit(thrown)
        };
        is_out_of_memory() || is_exiting && self.has_crashed()
    }

    fn keep_after_crash(&self, value: Rc<dyn Any>) {
        if bailout::is_pending() {
            bailout::keep_until_request_ends(value);
        }
    }

    fn log(&self, message: &str) {
        let line = ffi::c_string(&format!("rsipc: {message}"));
        // The caller may be in a drop or under a latch, so a bailout stays pending.
        // SAFETY: works at any stage of a request, and runs none of the user's code.
        bailout::try_call(|| unsafe {
            ffi::php_log_err_with_severity(line.as_ptr(), libc::LOG_WARNING);
        });
    }
}
