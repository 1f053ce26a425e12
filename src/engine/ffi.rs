//! PHP's C API: the bindings of ext-php-rs, those that build.rs generates, and a few helpers.

use std::ffi::{CString, c_char};

pub use ext_php_rs::ffi::*;

#[allow(non_camel_case_types, non_upper_case_globals, dead_code)]
mod generated {
    use ext_php_rs::ffi::*;

    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}
pub use generated::*;

pub const SUCCESS: zend_result = ZEND_RESULT_CODE_SUCCESS;
#[cfg(php83)]
pub const TYPE_NAMED_BY_C_STRING: u32 = _ZEND_TYPE_LITERAL_NAME_BIT;
#[cfg(not(php83))]
pub const TYPE_NAMED_BY_C_STRING: u32 = _ZEND_TYPE_NAME_BIT;

/// This thread's `EG()`.
#[inline]
pub fn executor() -> *mut zend_executor_globals {
    #[cfg(not(php_zts))]
    return &raw mut executor_globals;
    #[cfg(php_zts)]
    // SAFETY: only computes an address.
    unsafe {
        ext_php_rs_executor_globals()
    }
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

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// For the declarations that PHP keeps pointing to.
pub fn static_c_string(text: &str) -> *const c_char {
    c_string(text).into_raw()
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

/// `emalloc`, which bails out instead of failing.
#[inline]
pub fn allocate(size: usize) -> *mut u8 {
    let layout = std::alloc::Layout::from_size_align(size, 8).expect("a small size");
    ext_php_rs::alloc::emalloc(layout)
}
