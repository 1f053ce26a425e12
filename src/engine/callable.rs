//! Calling the user's code.

use std::mem::zeroed;
use std::ptr::null_mut;

use rsipc_core::{Error, Result};

use super::Zval;
use super::arguments::Argument;
use super::bailout::protect;
use super::exceptions::pending_exception;
use super::ffi::{self, zend_fcall_info, zend_fcall_info_cache};
use super::function::Type;
use super::output::{Output, shared_object};

/// A PHP `callable`. It must not outlive the request.
pub struct Callable {
    value: Zval,
    /// Resolved once, in the scope of the code that passed it.
    target: zend_fcall_info_cache,
    /// In `[&$object, 'method']`, `value` alone does not keep the object alive.
    _object: Option<Zval>,
}

impl Callable {
    /// One of PHP's own functions.
    pub(super) fn named(name: &str) -> Result<Self> {
        Self::parse(&mut name.into_zval(), 0).ok_or_else(Error::interrupted)
    }

    /// An `Interrupted` error means that it threw, or called `exit`.
    pub fn call(&self, arguments: &mut [Zval]) -> Result<Zval> {
        pending_exception()?;
        let (mut result, mut target) = (Zval::new(), self.target);
        // SAFETY: all that `call` points to outlives it. Its name is borrowed, so it is not dropped.
        unsafe {
            let mut call = std::mem::ManuallyDrop::new(zend_fcall_info {
                size: size_of::<zend_fcall_info>(),
                function_name: std::ptr::read(&*self.value),
                retval: result.as_mut_ptr(),
                params: arguments.as_mut_ptr().cast(),
                param_count: arguments.len() as u32,
                ..zeroed()
            });
            protect(|| ffi::zend_call_function(&mut *call, &mut target));
        }
        pending_exception()?;
        Ok(if result.is_reference() { result.dereference().shallow_clone() } else { result })
    }
}

impl Argument<'_> for Callable {
    const TYPE: Type = Type::CALLABLE;

    fn parse(value: &mut Zval, position: u32) -> Option<Self> {
        // SAFETY: the engine fills `target` or `reason`, and the error function frees the latter.
        unsafe {
            let (mut target, mut reason): (zend_fcall_info_cache, _) = (zeroed(), null_mut());
            if !ffi::zend_is_callable_ex(
                value.as_mut_ptr(),
                null_mut(),
                0,
                null_mut(),
                &mut target,
                &mut reason,
            ) {
                ffi::zend_wrong_callback_error(position, reason);
                return None;
            }
            // A `__call` trampoline serves one call only: this makes each call look it up again.
            ffi::zend_release_fcall_info_cache(&mut target);
            let object = (!target.object.is_null()).then(|| shared_object(target.object));
            Some(Self { value: value.shallow_clone(), target, _object: object })
        }
    }
}
