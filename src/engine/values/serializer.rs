//! PHP's own `serialize()` and `unserialize()`.

use std::ffi::c_uint;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;

use rsipc_core::Result;
use rsipc_core::value::{MAX_DEPTH, damaged, too_deep};

use super::AllowedClasses;
use super::precheck::check_before_serializing;
use super::stack::{READ_LIMIT, WRITE_LIMIT, on_large_stack};
use crate::engine::Zval;
use crate::engine::bailout::protect;
use crate::engine::catching::catch_stack_overflow;
use crate::engine::output::{owned_string, unprotected_string};
use crate::engine::{ffi, pending_exception};

/// Overrides `unserialize_max_depth`. It is above [`MAX_DEPTH`], since a `Serializable` object can
/// nest values in a form that cannot be measured when they are stored.
const MAX_UNSERIALIZE_DEPTH: usize = 4 * MAX_DEPTH;

/// Gives a string with no NUL byte after it, which PHP code must not see.
pub(super) fn serialize(value: &Zval, argument: &'static str) -> Result<Zval> {
    on_large_stack(WRITE_LIMIT, || {
        let has_hooks = check_before_serializing(value, argument)?;
        // SAFETY: as `serialize()` does it. The buffer's string, if one was begun, is ours.
        isolated(has_hooks, || unsafe {
            // Hooks may overwrite the variable that holds the value.
            let mut value = value.dereference().shallow_clone();
            let mut buffer = ffi::smart_str { s: null_mut(), a: 0 };
            let mut var_hash = ffi::php_var_serialize_init();
            ffi::php_var_serialize(&mut buffer, value.as_mut_ptr(), &mut var_hash);
            ffi::php_var_serialize_destroy(var_hash);
            let text = if buffer.s.is_null() { Zval::new() } else { owned_string(buffer.s) };
            if has_hooks && catch_stack_overflow() {
                return Err(too_deep(argument));
            }
            pending_exception().map(|()| text)
        })
    })?
}

pub(super) fn unserialize(text: &[u8], allowed: &AllowedClasses) -> Result<Zval> {
    // PHP's limit on depth does not count `Serializable` objects, whose text starts so.
    let may_hide_depth = memchr::memchr_iter(b'C', text).any(|at| text[at..].starts_with(b"C:"));
    // SAFETY: as `unserialize()` does it. The `var_hash`, which points to `value` and to the classes,
    // ends here: it runs the `__wakeup` calls as it does.
    let read = || unsafe {
        // PHP's parser relies on the NUL byte that ends each of its strings.
        let (terminated, mut value) = (unprotected_string(text), Zval::new());
        let mut text = ffi::bytes_of(terminated.value.str_).as_ptr_range();
        let mut var_hash = ffi::php_var_unserialize_init();
        ffi::php_var_unserialize_set_allowed_classes(var_hash, allowed.table());
        ffi::php_var_unserialize_set_max_depth(var_hash, MAX_UNSERIALIZE_DEPTH as i64);
        let succeeded =
            ffi::php_var_unserialize(value.as_mut_ptr(), &mut text.start, text.end, &mut var_hash);
        ffi::php_var_unserialize_destroy(var_hash);
        if may_hide_depth && catch_stack_overflow() {
            return Err(damaged("it nests too deep"));
        }
        pending_exception()?;
        if succeeded == 0 || text.start != text.end {
            return Err(damaged("unserialize() does not accept it"));
        }
        // Dropping our own reference tells the cycle collector about the value.
        Ok(value.dereference().shallow_clone())
    };
    on_large_stack(READ_LIMIT, || isolated(may_hide_depth, read))?
}

/// Runs `work` with a serializer state of its own, and with Fibers unable to switch.
///
/// Inside a method of `Serializable`, PHP would carry on with the outer call's back references.
/// All Fibers share that state: calls that did not end in order would leave it dangling.
pub(super) fn isolated<T>(checks_stack: bool, work: impl FnOnce() -> T) -> T {
    // SAFETY: counters and hooks of this thread, each put back even after a fatal error.
    let outcome = unsafe {
        let is_nested = c_uint::from(ffi::rsipc_is_serializing());
        *ffi::rsipc_serialize_lock() += is_nested;
        ffi::zend_fiber_switch_block();
        let outer_checks = checks_stack.then(|| ffi::rsipc_begin_stack_checks());
        let outcome = catch_unwind(AssertUnwindSafe(|| protect(work)));
        if let Some(outer) = outer_checks {
            ffi::rsipc_end_stack_checks(outer);
        }
        ffi::zend_fiber_switch_unblock();
        *ffi::rsipc_serialize_lock() -= is_nested;
        outcome
    };
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}
