//! `session.save_handler = rsipc`.
//!
//! PHP may lack the session extension and its header, so its functions are looked up by name and its
//! struct is declared here. `shim.c` checks that against the header where there is one.
//!
//! Each failure is an exception. Without one, PHP would warn with `session.save_path`, password and all.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{transmute_copy, zeroed};
use std::ptr::{NonNull, null, null_mut};
use std::rc::Rc;

use rsipc_core::runtime::host::{FiberId, Host};
use rsipc_core::session::Sessions;
use rsipc_core::{Error, ErrorKind, Result};

use super::bailout::protect;
use super::exceptions::{guarded, pending_exception};
use super::ffi::{self, SUCCESS, zend_long, zend_result, zend_string};
use super::host::PhpHost;
use super::output::new_string;
use super::settings::open_save_path;

const FAILURE: zend_result = ffi::ZEND_RESULT_CODE_FAILURE;

/// PHP calls the other functions, and `close`, only while this is not null.
type State = *mut *mut c_void;
type Text = *mut zend_string;
type CreateId = unsafe extern "C" fn(State) -> Text;

/// `ps_module`.
#[repr(C)]
struct SaveHandler {
    name: *const c_char,
    open: unsafe extern "C" fn(State, *const c_char, *const c_char) -> zend_result,
    close: unsafe extern "C" fn(State) -> zend_result,
    read: unsafe extern "C" fn(State, Text, *mut Text, zend_long) -> zend_result,
    write: unsafe extern "C" fn(State, Text, Text, zend_long) -> zend_result,
    destroy: unsafe extern "C" fn(State, Text) -> zend_result,
    gc: unsafe extern "C" fn(State, zend_long, *mut zend_long) -> zend_long,
    create_id: CreateId,
    validate_id: unsafe extern "C" fn(State, Text) -> zend_result,
    touch: unsafe extern "C" fn(State, Text, Text, zend_long) -> zend_result,
}

thread_local! {
    /// With the Fiber that opened it.
    static OPEN: RefCell<Option<(Rc<Sessions>, FiberId)>> = const { RefCell::new(None) };
}

/// Has PHP start the session extension first, if it has one.
pub(super) fn dependencies() -> *const ffi::_zend_module_dep {
    let type_ = ffi::MODULE_DEP_OPTIONAL as _;
    let session =
        ffi::_zend_module_dep { name: c"session".as_ptr(), rel: null(), version: null(), type_ };
    // SAFETY: it has only pointers and a number, and zeros end the list.
    vec![session, unsafe { zeroed() }].leak().as_ptr()
}

/// # Safety
/// `F` must be the type of the function.
unsafe fn find<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe {
        NonNull::new(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())).map(|it| transmute_copy(&it))
    }
}

pub(super) fn register() {
    type Register = unsafe extern "C" fn(*const SaveHandler) -> zend_result;
    // SAFETY: the types are those of php_session.h. This is start-up, and the handler is never freed.
    unsafe {
        let Some(register) = find::<Register>(c"php_session_register_module") else { return };
        let Some(create_id) = find::<CreateId>(c"php_session_create_id") else { return };
        let name = c"rsipc".as_ptr();
        let handler = SaveHandler {
            name,
            open,
            close,
            read,
            write,
            destroy,
            gc,
            create_id,
            validate_id,
            touch,
        };
        register(Box::leak(Box::new(handler)));
    }
}

/// As `session_write_close()`, if that Fiber has a session open here.
pub(super) fn write_and_close(fiber: FiberId) {
    type Flush = unsafe extern "C" fn(c_int) -> zend_result;
    if OPEN.with_borrow(|open| open.as_ref().is_some_and(|(_, opener)| *opener == fiber)) {
        // SAFETY: the type is that of php_session.h, and a function of ours is running.
        protect(|| unsafe { find::<Flush>(c"php_session_flush").map(|flush| flush(1)) });
    }
}

/// Releases the session's lock.
pub(super) fn forget() {
    drop(OPEN.take());
}

/// Gives `FAILURE` for false, and for an error, which it throws.
fn answer(body: impl FnOnce() -> Result<bool>) -> zend_result {
    let mut has_succeeded = false;
    guarded(|| body().map(|outcome| has_succeeded = outcome));
    if has_succeeded { SUCCESS } else { FAILURE }
}

fn sessions() -> Result<Rc<Sessions>> {
    let open = OPEN.with_borrow(|open| open.as_ref().map(|(sessions, _)| sessions.clone()));
    open.ok_or_else(|| Error::new(ErrorKind::Misuse, "The session is not open"))
}

/// A copy, since a signal handler may change the session while a call waits.
///
/// # Safety
/// `text` must be a live string.
unsafe fn copy(text: Text) -> Vec<u8> {
    // SAFETY: the caller's promise.
    unsafe { ffi::bytes_of(text) }.to_vec()
}

unsafe extern "C" fn open(state: State, path: *const c_char, _: *const c_char) -> zend_result {
    answer(|| {
        // SAFETY: PHP passes a C string.
        let backend = open_save_path(unsafe { CStr::from_ptr(path) }.to_bytes())?;
        drop(OPEN.replace(Some((Rc::new(Sessions::open(backend)?), PhpHost.fiber()))));
        // SAFETY: PHP passes a place for a pointer, which it never follows.
        unsafe { *state = NonNull::dangling().as_ptr() };
        Ok(true)
    })
}

unsafe extern "C" fn close(state: State) -> zend_result {
    // SAFETY: as in `open`.
    unsafe { *state = null_mut() };
    answer(|| {
        forget();
        Ok(true)
    })
}

unsafe extern "C" fn read(_: State, id: Text, data: *mut Text, seconds: zend_long) -> zend_result {
    // SAFETY: PHP passes a live string, and a place for one that it then owns.
    answer(|| unsafe {
        pending_exception()?;
        *data = sessions()?.read(&copy(id), seconds, |bytes| protect(|| new_string(bytes)))?;
        Ok(true)
    })
}

unsafe extern "C" fn write(_: State, id: Text, data: Text, seconds: zend_long) -> zend_result {
    // SAFETY: PHP passes live strings, and keeps the data until this returns.
    answer(|| unsafe { sessions()?.write(&copy(id), ffi::bytes_of(data), seconds).map(|()| true) })
}

unsafe extern "C" fn touch(_: State, id: Text, data: Text, seconds: zend_long) -> zend_result {
    // SAFETY: as in `write`.
    answer(|| unsafe { sessions()?.touch(&copy(id), ffi::bytes_of(data), seconds).map(|()| true) })
}

unsafe extern "C" fn destroy(_: State, id: Text) -> zend_result {
    // SAFETY: PHP passes a live string.
    answer(|| sessions()?.destroy(&unsafe { copy(id) }).map(|()| true))
}

unsafe extern "C" fn validate_id(_: State, id: Text) -> zend_result {
    // SAFETY: PHP passes a live string.
    let exists = answer(|| sessions()?.exists(&unsafe { copy(id) }));
    // After an error the `read` that follows fails. PHP must not replace the visitor's cookie first.
    if pending_exception().is_err() { SUCCESS } else { exists }
}

/// Entries expire by themselves.
unsafe extern "C" fn gc(_: State, _: zend_long, deleted: *mut zend_long) -> zend_long {
    // SAFETY: PHP passes a place for the count.
    unsafe { *deleted = 0 };
    0
}
