//! Turns PHP's fatal errors into unwinding, so that they leak nothing from Rust's heap.
//!
//! On a fatal error PHP *bails out*: it calls `longjmp`, which runs no `Drop`. Any call into PHP
//! that allocates or runs the user's code can do so. Such a call goes through [`protect`], which
//! catches the jump and unwinds instead. Where PHP called us, [`resume_if_pending`] jumps on.
//!
//! In between the bailout is *pending*. PHP's values may be half built then, so they are left to
//! the request's heap instead of being freed.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::ffi;

/// How many threads have a bailout pending. Cheaper to read than a library's thread-local.
static PENDING_THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_PENDING: Cell<bool> = const { Cell::new(false) };
    static KEPT: RefCell<Vec<Rc<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// The payload that is unwound with.
struct Bailout;

#[inline(always)]
pub(super) fn is_pending() -> bool {
    PENDING_THREADS.load(Relaxed) != 0 && IS_PENDING.get()
}

#[cold]
fn set_pending(is_pending: bool) {
    match (IS_PENDING.replace(is_pending), is_pending) {
        (false, true) => _ = PENDING_THREADS.fetch_add(1, Relaxed),
        (true, false) => _ = PENDING_THREADS.fetch_sub(1, Relaxed),
        _ => {}
    }
}

/// Runs `call`, and unwinds if PHP bails out of it. It costs a `setjmp`.
///
/// The jump still passes over `call` itself, which must therefore own nothing but PHP's values.
#[inline]
pub(super) fn protect<T>(call: impl FnOnce() -> T) -> T {
    unwind_if_pending();
    try_call(call).unwrap_or_else(|| unwind())
}

/// As [`protect`], but gives `None` and leaves the bailout pending, for callers that must not unwind.
pub(super) fn try_call<T>(call: impl FnOnce() -> T) -> Option<T> {
    unsafe extern "C" fn run(closure: *const c_void) -> *const c_void {
        // SAFETY: `try_call` passes a pointer to this type, and uses neither until it returns.
        unsafe { (*closure.cast_mut().cast::<&mut dyn FnMut()>())() };
        closure
    }
    let (mut call, mut outcome) = (Some(call), None);
    // A panic must not cross the C frame, which has `EG(bailout)` to restore.
    let mut closure: &mut dyn FnMut() =
        &mut || outcome = call.take().map(|call| catch_unwind(AssertUnwindSafe(call)));
    // SAFETY: `zend_try` around `run`. `call` has been moved out when a jump comes, so nothing
    // that the jump passes over is dropped afterwards.
    let has_bailed_out =
        unsafe { ffi::ext_php_rs_zend_try_catch(run, (&raw mut closure).cast(), &mut null_mut()) };
    if has_bailed_out {
        set_pending(true);
    }
    outcome.map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
}

#[inline(always)]
pub(super) fn unwind_if_pending() {
    if is_pending() {
        unwind();
    }
}

/// Unlike `panic!`, this prints nothing.
#[cold]
pub(super) fn unwind() -> ! {
    resume_unwind(Box::new(Bailout))
}

/// Call it last in a function that PHP has called, when nothing is left to drop.
#[inline(always)]
pub(super) fn resume_if_pending() {
    if PENDING_THREADS.load(Relaxed) != 0 {
        resume_if_pending_here();
    }
}

#[cold]
#[inline(never)]
extern "C" fn resume_if_pending_here() {
    if IS_PENDING.get() {
        set_pending(false);
        // SAFETY: goes on to where the jump that was caught would have landed.
        unsafe { ffi::ext_php_rs_zend_bailout() }
    }
}

/// For a hold or a job that unwinding would end before the shutdown functions have run.
pub(super) fn keep_until_request_ends(value: Rc<dyn Any>) {
    KEPT.with_borrow_mut(|kept| kept.push(value));
}

/// Drops what was kept, but not PHP's values in it: PHP has freed its objects by now.
pub(super) fn end_request() {
    let kept = KEPT.take();
    if !kept.is_empty() {
        set_pending(true);
        let _ = catch_unwind(AssertUnwindSafe(|| drop(kept)));
    }
    set_pending(false);
}
