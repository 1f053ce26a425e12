//! PHP's own `serialize()` and `unserialize()`.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;

use ext_php_rs::types::Zval;
use rsipc_core::Result;
use rsipc_core::value::{MAX_DEPTH, damaged};

use super::AllowedClasses;
use crate::engine::ffi::{self, HashTable, zend_string};
use crate::engine::output::owned_string;
use crate::engine::{Output, pending_exception};

/// Whatever php.ini says. It leaves room for what `Serializable` objects nest out of sight.
const DEEPEST_READ: usize = 4 * MAX_DEPTH;

#[repr(C)]
struct SmartString {
    text: *mut zend_string,
    capacity: usize,
}

type Session = *mut c_void;

unsafe extern "C" {
    fn rsipc_is_serializing() -> bool;
    fn rsipc_serialize_lock() -> *mut c_uint;

    fn zend_fiber_switch_block();
    fn zend_fiber_switch_unblock();

    fn php_var_serialize_init() -> Session;
    fn php_var_serialize(into: *mut SmartString, value: *const Zval, session: *mut Session);
    fn php_var_serialize_destroy(session: Session);

    fn php_var_unserialize_init() -> Session;
    fn php_var_unserialize_set_allowed_classes(session: Session, classes: *mut HashTable);
    fn php_var_unserialize_set_max_depth(session: Session, depth: i64);
    fn php_var_unserialize(
        into: *mut Zval,
        cursor: *mut *const u8,
        end: *const u8,
        session: *mut Session,
    ) -> c_int;
    fn php_var_unserialize_destroy(session: Session);
}

/// Gives a string with no NUL byte after it, which PHP code must not see.
pub(super) fn serialize(value: &Zval) -> Result<Zval> {
    // Hooks may overwrite the variable that holds the value.
    let value = value.dereference().shallow_clone();
    let mut buffer = SmartString { text: null_mut(), capacity: 0 };
    // SAFETY: as `serialize()` does it. The buffer's string, if one was begun, is ours.
    let text = apart(|| unsafe {
        let mut session = php_var_serialize_init();
        php_var_serialize(&mut buffer, &value, &mut session);
        php_var_serialize_destroy(session);
        if buffer.text.is_null() { Zval::new() } else { owned_string(buffer.text) }
    });
    pending_exception().map(|()| text)
}

pub(super) fn unserialize(text: &[u8], allowed: &AllowedClasses) -> Result<Zval> {
    // PHP's parser relies on the NUL byte that ends each of its strings.
    let (terminated, mut value) = (text.into_zval(), Zval::new());
    // SAFETY: as `unserialize()` does it. The session, which points to `value` and to the classes,
    // ends here: it runs the `__wakeup` calls as it does.
    let is_whole = apart(|| unsafe {
        let mut text = ffi::bytes_of(terminated.value.str_).as_ptr_range();
        let mut session = php_var_unserialize_init();
        php_var_unserialize_set_allowed_classes(session, allowed.table());
        php_var_unserialize_set_max_depth(session, DEEPEST_READ as i64);
        let succeeded = php_var_unserialize(&mut value, &mut text.start, text.end, &mut session);
        php_var_unserialize_destroy(session);
        succeeded != 0 && text.start == text.end
    });
    pending_exception()?;
    if !is_whole {
        return Err(damaged("unserialize() does not accept it"));
    }
    // Dropping our own reference tells the cycle collector about the value.
    Ok(value.dereference().shallow_clone())
}

/// Inside a method of `Serializable`, PHP would carry on with the outer call's back references.
/// All Fibers share that state: sessions that did not end in order would leave it dangling.
fn apart<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: counters in this thread's globals, which PHP resets for each request.
    unsafe {
        let is_nested = c_uint::from(rsipc_is_serializing());
        *rsipc_serialize_lock() += is_nested;
        zend_fiber_switch_block();
        let outcome = work();
        zend_fiber_switch_unblock();
        *rsipc_serialize_lock() -= is_nested;
        outcome
    }
}
