//! What ext-php-rs does not bind. Each declaration is the same in PHP 8.2 to 8.5.

use std::ffi::{CString, c_char, c_int, c_void};

pub use ext_php_rs::ffi::*;

pub const SUCCESS: c_int = 0;
pub const UNCOMPARABLE: c_int = 1;
pub const CALL_RELEASES_THIS: u32 = 1 << 21;
/// The type of a string in its own header: the cycle collector passes over it.
pub const GC_STRING: u32 = IS_STRING | 1 << 4;
pub const ATTRIBUTE_PERSISTENT: u32 = 1;
pub const LOG_WARNING: c_int = 4;
#[cfg(php83)]
pub const TYPE_NAMED_BY_C_STRING: u32 = _ZEND_TYPE_LITERAL_NAME_BIT;
#[cfg(not(php83))]
pub const TYPE_NAMED_BY_C_STRING: u32 = _ZEND_TYPE_NAME_BIT;

unsafe extern "C" {
    pub static spl_ce_RuntimeException: *mut zend_class_entry;

    pub fn zend_parse_arg_bool_slow(value: *const zval, into: *mut bool, position: u32) -> bool;
    pub fn zend_parse_arg_long_slow(value: *const zval, into: *mut i64, position: u32) -> bool;
    pub fn zend_parse_arg_double_slow(value: *const zval, into: *mut f64, position: u32) -> bool;
    pub fn zend_parse_arg_str_slow(
        value: *mut zval,
        into: *mut *mut zend_string,
        position: u32,
    ) -> bool;
    pub fn zend_parse_arg_number_slow(
        value: *mut zval,
        into: *mut *mut zval,
        position: u32,
    ) -> bool;

    pub fn zend_argument_type_error(position: u32, format: *const c_char, ...);
    pub fn zend_argument_value_error(position: u32, format: *const c_char, ...);
    pub fn zend_wrong_callback_error(position: u32, reason: *mut c_char);
    pub fn get_active_function_arg_name(position: u32) -> *const c_char;
    pub fn zend_type_to_string(declared: zend_type) -> *mut zend_string;
    pub fn zend_zval_type_name(value: *const zval) -> *const c_char;

    pub fn zend_call_function(
        call: *mut zend_fcall_info,
        cache: *mut zend_fcall_info_cache,
    ) -> c_int;
    pub fn zend_release_fcall_info_cache(cache: *mut zend_fcall_info_cache);
    pub fn zend_update_property(
        scope: *mut zend_class_entry,
        object: *mut zend_object,
        name: *const c_char,
        name_length: usize,
        value: *const zval,
    );
    pub fn zend_add_attribute(
        attributes: *mut *mut HashTable,
        name: *mut zend_string,
        argument_count: u32,
        flags: u32,
        offset: u32,
        line: u32,
    ) -> *mut c_void;

    pub fn zend_hash_real_init_packed(array: *mut HashTable);

    pub fn zend_clear_exception();
    pub fn zend_is_unwind_exit(thrown: *const zend_object) -> bool;
    pub fn zend_is_graceful_exit(thrown: *const zend_object) -> bool;
    pub fn zend_timeout() -> !;
    pub fn zend_fiber_switch_blocked() -> bool;
    pub fn zend_unregister_ini_entries(module_number: c_int);
    pub fn php_log_err_with_severity(message: *const c_char, severity: c_int);
}

/// This thread's `EG()`.
#[inline]
pub fn executor() -> *mut zend_executor_globals {
    // SAFETY: only computes an address.
    unsafe { ext_php_rs_executor_globals() }
}

#[inline]
pub fn type_of(value: &zval) -> u32 {
    // SAFETY: every zval has a type, in the low byte of this word.
    unsafe { value.u1.type_info & 0xff }
}

/// # Safety
/// The string must outlive `'a`.
#[inline]
pub unsafe fn bytes_of<'a>(string: *const zend_string) -> &'a [u8] {
    // SAFETY: `len` bytes follow the header.
    unsafe { std::slice::from_raw_parts((&raw const (*string).val).cast(), (*string).len) }
}

pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// For the declarations that PHP keeps pointing to.
pub fn lasting(text: &str) -> *const c_char {
    c_text(text).into_raw()
}

/// # Safety
/// Only at module start-up, when interned strings are permanent.
pub unsafe fn interned(text: &str) -> *mut zend_string {
    // SAFETY: the engine set this pointer before it loaded any module.
    unsafe {
        let intern = zend_string_init_interned.expect("the engine has started");
        intern(text.as_ptr().cast(), text.len(), true)
    }
}

/// `emalloc`, which ends the request instead of failing.
#[inline]
pub fn allocate(size: usize) -> *mut u8 {
    let layout = std::alloc::Layout::from_size_align(size, 8).expect("a small size");
    ext_php_rs::alloc::emalloc(layout)
}
