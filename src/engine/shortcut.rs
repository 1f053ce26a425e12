//! Shortcuts: for the few methods whose work costs less than parsing arguments and saving registers.
//!
//! A call with no arguments tries the shortcut first. `None` passes the call on to the method itself.
//! A shortcut that gives `Some` must have called nothing in PHP, since no bailout is resumed after it.

use std::hint::cold_path;
use std::marker::PhantomData;
use std::mem::zeroed;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rsipc_core::Result;

use super::call::{CallFrame, This};
use super::class::Class;
use super::exceptions::guarded;
use super::ffi::{self, zend_execute_data};
use super::function::handle;
use super::output::Output;

type Handler = unsafe extern "C" fn(*mut zend_execute_data, *mut ffi::zval);

pub struct Shortcut<T, S>(PhantomData<(T, S)>);

/// Use `functions!`.
pub fn shortcut<T, S, R>(_shortcut: S) -> Shortcut<T, S>
where
    S: Fn(This<'_, T>) -> Option<Result<R>> + Copy,
{
    Shortcut(PhantomData)
}

/// A tuple of one [`Shortcut`], or of none.
pub trait MaybeShortcut<R> {
    /// What PHP calls for a function with the body `F`.
    fn handler<F: Fn(CallFrame<'_>) -> Result<R> + Copy>() -> Handler;
}

impl<R: Output> MaybeShortcut<R> for () {
    fn handler<F: Fn(CallFrame<'_>) -> Result<R> + Copy>() -> Handler {
        handle::<F, R>
    }
}

impl<T: Class, S, R: Output> MaybeShortcut<R> for (Shortcut<T, S>,)
where
    S: Fn(This<'_, T>) -> Option<Result<R>> + Copy,
{
    fn handler<F: Fn(CallFrame<'_>) -> Result<R> + Copy>() -> Handler {
        try_shortcut::<T, S, F, R>
    }
}

unsafe extern "C" fn try_shortcut<T: Class, S, F, R: Output>(
    frame: *mut zend_execute_data,
    result: *mut ffi::zval,
) where
    S: Fn(This<'_, T>) -> Option<Result<R>> + Copy,
    F: Fn(CallFrame<'_>) -> Result<R> + Copy,
{
    const { assert!(size_of::<S>() == 0, "a shortcut captures nothing") };
    // SAFETY: PHP passes the running frame, of a method of `T`.
    if let Some(this) = unsafe { CallFrame::new(frame).this_alone() } {
        // SAFETY: `S` has no bytes and is `Copy`, and `shortcut` was given one.
        let shortcut = unsafe { zeroed::<S>() };
        match catch_unwind(AssertUnwindSafe(
            #[inline(always)]
            move || shortcut(this),
        )) {
            // SAFETY: the result holds null, and so needs no drop.
            Ok(Some(Ok(value))) => return unsafe { value.write_to(result) },
            Ok(Some(Err(error))) => return fail(move || Err(error)),
            Err(panic) => return fail(move || resume_unwind(panic)),
            Ok(None) => {}
        }
    }
    cold_path();
    // SAFETY: the same call, whose `CallFrame` above is gone.
    unsafe { handle::<F, R>(frame, result) }
}

#[cold]
#[inline(never)]
fn fail(failure: impl FnOnce() -> Result<()>) {
    guarded(failure);
}
