//! The INI setting `rsipc.backend`.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

use ext_php_rs::flags::IniEntryPermission;
use ext_php_rs::zend::IniEntryDef;
use rsipc_core::backend::{self, Backend, DEFAULT_DSN};
use rsipc_core::dsn::Dsn;
use rsipc_core::{Error, ErrorKind, Result};

use super::ffi;

pub(super) const NAME: &str = "rsipc.backend";

thread_local! {
    static DSN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    /// What `DSN` gave, once it has been used.
    static OPENED: RefCell<Option<Rc<dyn Backend>>> = const { RefCell::new(None) };
}

pub(super) fn register(module_number: c_int) {
    let [name, default] = [NAME, DEFAULT_DSN].map(|text| &*Box::leak(ffi::c_text(text).into()));
    let mut setting = IniEntryDef::new(name, default, IniEntryPermission::All);
    setting.on_modify = Some(remember);
    IniEntryDef::register(vec![setting, IniEntryDef::end()].leak(), module_number);
}

/// Accepts anything: to refuse a misspelt DSN here would silently leave the default in force.
unsafe extern "C" fn remember(
    _: *mut ffi::zend_ini_entry,
    value: *mut ffi::zend_string,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> c_int {
    // SAFETY: PHP passes a live string or none.
    let given = if value.is_null() { &[] } else { unsafe { ffi::bytes_of(value) }.trim_ascii() };
    let dsn = if given.is_empty() { DEFAULT_DSN.as_bytes() } else { given };
    // PHP restores settings while a thread is ending, too.
    let _ = DSN.try_with(|kept| kept.replace(dsn.to_vec()));
    let _ = OPENED.try_with(RefCell::take);
    ffi::SUCCESS
}

/// The back end of a `$backend` argument.
#[inline(always)]
pub fn open_backend(dsn: Option<&[u8]>) -> Result<Rc<dyn Backend>> {
    match dsn {
        Some(dsn) => backend::open(dsn),
        None => OPENED.with_borrow(Clone::clone).map_or_else(open_default, Ok),
    }
}

#[cold]
fn open_default() -> Result<Rc<dyn Backend>> {
    let backend = DSN.with_borrow(|dsn| backend::open(dsn)).map_err(blame_the_setting)?;
    OPENED.set(Some(backend.clone()));
    Ok(backend)
}

fn blame_the_setting(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Invalid(_) => Error::invalid(NAME, error.message()),
        _ => error,
    }
}

/// The setting without its passwords.
pub(super) fn shown() -> String {
    DSN.with_borrow(|dsn| {
        Dsn::parse(dsn).map_or_else(|_| "(not a valid DSN)".into(), |it| it.redacted())
    })
}
