//! The INI settings: `rsipc.backend` and `session.save_path`, which hold a DSN, and the read cache's size.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

use ext_php_rs::flags::IniEntryPermission;
use ext_php_rs::zend::IniEntryDef;
use rsipc_core::backend::Backend;
use rsipc_core::dsn::Dsn;
use rsipc_core::factory::{self, DEFAULT_DSN};
use rsipc_core::{Error, ErrorKind, Result, size};

use super::{ffi, values};

pub(super) const NAME: &str = "rsipc.backend";

const SAVE_PATH: &str = "session.save_path";

thread_local! {
    static DSN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    /// The back end for `DSN`, cached from its first use.
    static OPENED: RefCell<Option<Rc<Backend>>> = const { RefCell::new(None) };
}

pub(super) fn register(module_number: c_int) {
    let [name, default] = [NAME, DEFAULT_DSN].map(|text| &*Box::leak(ffi::c_string(text).into()));
    let mut backend = IniEntryDef::new(name, default, IniEntryPermission::All);
    backend.on_modify = Some(store_setting);
    let mut read_cache =
        IniEntryDef::new(c"rsipc.read_cache_size", c"16M", IniEntryPermission::All);
    read_cache.on_modify = Some(store_read_cache_size);
    IniEntryDef::register(vec![backend, read_cache, IniEntryDef::end()].leak(), module_number);
}

unsafe extern "C" fn store_read_cache_size(
    _: *mut ffi::zend_ini_entry,
    value: *mut ffi::zend_string,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> c_int {
    // SAFETY: PHP passes a live string or none.
    let given = if value.is_null() { &[] } else { unsafe { ffi::bytes_of(value) } };
    // PHP's INI parser makes an empty string of `off`.
    let size = match str::from_utf8(given) {
        Ok("") => Some(0),
        text => text.ok().and_then(size::parse).filter(|size| size <= size::LIMITS.end()),
    };
    let Some(size) = size else {
        let message =
            c"rsipc.read_cache_size must be a size of up to 64G, such as 16M, or 0 for none";
        // SAFETY: the message has no placeholders, and nothing here needs dropping after a bailout.
        unsafe {
            ffi::php_error_docref(std::ptr::null(), ffi::E_WARNING as c_int, message.as_ptr())
        };
        return ffi::ZEND_RESULT_CODE_FAILURE;
    };
    values::set_read_cache_size(size as usize);
    ffi::SUCCESS
}

/// Accepts anything: to refuse a misspelt DSN here would silently leave the default in force.
unsafe extern "C" fn store_setting(
    _: *mut ffi::zend_ini_entry,
    value: *mut ffi::zend_string,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> c_int {
    // SAFETY: PHP passes a live string or none.
    let given = if value.is_null() { &[] } else { unsafe { ffi::bytes_of(value) }.trim_ascii() };
    // PHP restores settings while a thread is ending, too.
    let _ = DSN.try_with(|kept| kept.replace(given.to_vec()));
    let _ = OPENED.try_with(RefCell::take);
    ffi::SUCCESS
}

/// The back end of a `$backend` argument.
#[inline(always)]
pub fn open_backend(dsn: Option<&[u8]>) -> Result<Rc<Backend>> {
    match dsn {
        Some(dsn) => factory::open(dsn).map_err(|error| explain_argument_error(dsn, error)),
        None => OPENED.with_borrow(Clone::clone).map_or_else(open_default, Ok),
    }
}

#[cold]
fn open_default() -> Result<Rc<Backend>> {
    let backend = DSN.with_borrow(|dsn| open_setting(NAME, dsn))?;
    OPENED.set(Some(backend.clone()));
    Ok(backend)
}

/// A folder is what distributions preset for the handler `files`, so it counts as no value.
pub(super) fn open_save_path(path: &[u8]) -> Result<Rc<Backend>> {
    match path.trim_ascii() {
        [] | [b'/', ..] => open_backend(None),
        dsn => open_setting(SAVE_PATH, dsn),
    }
}

fn open_setting(name: &'static str, dsn: &[u8]) -> Result<Rc<Backend>> {
    check_setting(name, dsn)?;
    factory::open(dsn).map_err(|error| explain_setting_error(name, dsn, error))
}

fn quote_it(name: &str) -> String {
    format!(r#"Put the DSN in double quotes: {name} = "…""#)
}

/// Refuses what PHP's INI parser leaves of a DSN that it has misread.
fn check_setting(name: &'static str, dsn: &[u8]) -> Result<()> {
    if dsn.is_empty() {
        let message = format!(
            "is empty, as it is when it names an environment variable that is not set (PHP-FPM \
             clears them for its workers). Set it to a DSN, or remove it to use {DEFAULT_DSN}"
        );
        return Err(Error::invalid(name, message));
    }
    if dsn.contains(&b'?') && !dsn.contains(&b'=') && !dsn.ends_with(b"?") {
        let message =
            format!("ends in an option without a value: PHP cuts it at =. {}", quote_it(name));
        return Err(Error::invalid(name, message));
    }
    Ok(())
}

fn explain_setting_error(name: &'static str, dsn: &[u8], error: Error) -> Error {
    match error.kind() {
        // An = gets past the INI parser only between quotes.
        ErrorKind::Invalid(_) if dsn.contains(&b'=') => Error::invalid(name, error.message()),
        ErrorKind::Invalid(_) => Error::invalid(
            name,
            format!(
                "{error}. If it has one of ; & | ^ ~ ! ( ), PHP may have misread it. {}",
                quote_it(name)
            ),
        ),
        _ => error,
    }
}

#[cold]
fn explain_argument_error(dsn: &[u8], error: Error) -> Error {
    if !dsn.trim_ascii().is_empty() {
        return error;
    }
    let message = format!(
        "is empty, as it is when it comes from an environment variable that is not set. \
         Give a DSN, or null to use the INI setting {NAME}"
    );
    Error::invalid("backend", message)
}

/// The setting without its passwords. Nothing of a faulty one is shown: a password may be anywhere in it.
pub(super) fn redacted() -> String {
    let redact = |dsn: &Vec<u8>| {
        check_setting(NAME, dsn)?;
        factory::create(Dsn::parse(dsn)?)?;
        Dsn::parse(dsn).map(|dsn| dsn.redacted())
    };
    DSN.with_borrow(redact).unwrap_or_else(|_| "(not a valid DSN)".into())
}
