//! The exception classes, and the one place where an error becomes one of them.

use std::any::Any;
use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use rsipc_core::sync::ScopedResult;
use rsipc_core::{Error, ErrorKind, Result};

use super::Zval;
use super::bailout::{self, protect};
use super::call::CallFrame;
use super::class::Startup;
use super::ffi::{self, c_string, zend_class_entry, zend_object};
use super::function::Function;
use super::memory::is_out_of_memory;
use super::output::Output;

struct ExceptionClass(AtomicPtr<zend_class_entry>);

static BASE: ExceptionClass = ExceptionClass::new();
static TIMEOUT: ExceptionClass = ExceptionClass::new();
static DEADLOCK: ExceptionClass = ExceptionClass::new();
static LOST: ExceptionClass = ExceptionClass::new();
static FULL: ExceptionClass = ExceptionClass::new();
static UNSUPPORTED: ExceptionClass = ExceptionClass::new();
static BACKEND: ExceptionClass = ExceptionClass::new();
static JOB_FAILED: ExceptionClass = ExceptionClass::new();

const RESULT: &str = "result";
const MAY_HAVE_RUN: &str = "mayHaveRun";

pub(super) fn register(startup: &Startup) {
    // SAFETY: SPL is part of every PHP, and starts before any loaded module.
    let runtime_exception = unsafe { ffi::spl_ce_RuntimeException };
    BASE.0.store(startup.declare("RsException", runtime_exception, &[]), Relaxed);

    let result = Function::new("method", RESULT, &[], |call| LOST.read(&call, RESULT), ());
    let may_have_run = Function::new(
        "method",
        MAY_HAVE_RUN,
        &[],
        |call| Ok(BACKEND.read(&call, MAY_HAVE_RUN)?.is_true()),
        (),
    );
    for (exception, name, getter) in [
        (&TIMEOUT, "RsTimeoutException", None),
        (&DEADLOCK, "RsDeadlockException", None),
        (&LOST, "RsLockLostException", Some(result)),
        (&FULL, "RsFullException", None),
        (&UNSUPPORTED, "RsUnsupportedException", None),
        (&BACKEND, "RsBackendException", Some(may_have_run)),
        (&JOB_FAILED, "RsJobFailedException", None),
    ] {
        exception.0.store(startup.declare(name, BASE.entry(), getter.as_slice()), Relaxed);
    }
    for (exception, name) in [(&LOST, RESULT), (&BACKEND, MAY_HAVE_RUN)] {
        let (class, private) = (exception.entry(), ffi::ZEND_ACC_PRIVATE as _);
        // SAFETY: at start-up, on a class that was just registered.
        unsafe {
            ffi::zend_declare_property(
                class,
                name.as_ptr().cast(),
                name.len(),
                Zval::new().as_mut_ptr(),
                private,
            );
        }
    }
}

impl ExceptionClass {
    const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    fn entry(&self) -> *mut zend_class_entry {
        self.0.load(Relaxed)
    }

    fn read(&self, call: &CallFrame, name: &str) -> Result<Zval> {
        call.expect_count(0, 0)?;
        let (class, object, mut spare) = (self.entry(), call.object(), Zval::new());
        // SAFETY: `$this` is of this class. The property is copied before any other code runs.
        unsafe {
            let value = ffi::zend_read_property(
                class,
                object,
                name.as_ptr().cast(),
                name.len(),
                true,
                spare.as_mut_ptr(),
            );
            Ok(Zval::borrow(&*value).dereference().shallow_clone())
        }
    }

    fn throw_with(&self, error: &Error, name: &str, value: &Zval) {
        let thrown = throw_as(self.entry(), error.message());
        // SAFETY: the engine keeps the pending exception alive, and copies the value.
        protect(|| unsafe {
            ffi::zend_update_property(
                self.entry(),
                thrown,
                name.as_ptr().cast(),
                name.len(),
                std::ptr::from_ref(value).cast_mut().cast(),
            );
        });
    }
}

/// An `Interrupted` error while PHP has an exception, an `exit` or a fatal error on its way.
#[inline]
pub fn pending_exception() -> Result<()> {
    // SAFETY: this thread's globals.
    if unsafe { (*ffi::executor()).exception.is_null() } && !is_out_of_memory() {
        Ok(())
    } else {
        Err(Error::interrupted())
    }
}

/// Throws a TypeError whose message continues "Argument #n ($name) …".
pub fn argument_type_error(name: &str, message: &str) -> Error {
    let position = position_of(name).expect("the running function has this parameter");
    let message = c_string(message);
    // SAFETY: the format has its argument.
    protect(|| unsafe {
        ffi::zend_argument_type_error(position, c"%s".as_ptr(), message.as_ptr())
    });
    Error::interrupted()
}

/// The result of a `synchronized` callback. If a hold was lost meanwhile, throws
/// `RsLockLostException` with that result in it.
pub fn result_or_lost(scoped: ScopedResult<Zval>) -> Result<Zval> {
    let Some(loss) = scoped.loss else { return Ok(scoped.value) };
    LOST.throw_with(&loss, RESULT, &scoped.value);
    Err(Error::interrupted())
}

/// Runs code that PHP has called. Its error or its panic becomes an exception, and a fatal error
/// under it goes on from here, so the caller must have nothing left to drop.
#[inline(always)]
pub(super) fn guarded(body: impl FnOnce() -> Result<()>) {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => report(error),
        Err(panic) => report(describe_panic(panic)),
    }
    bailout::resume_if_pending();
}

#[cold]
fn describe_panic(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Error::new(ErrorKind::Misuse, format!("A bug in rsipc: {text}"))
}

/// Throwing allocates, and so can itself end in a bailout, which this leaves pending.
#[cold]
#[inline(never)]
fn report(error: Error) {
    let _ = catch_unwind(AssertUnwindSafe(|| throw(error)));
}

#[cold]
fn throw(error: Error) {
    // The user's exception, or a fatal error, wins over any error in cleaning up after it.
    if bailout::is_pending() || pending_exception().is_err() {
        return;
    }
    // SAFETY: the engine set these before it loaded any module.
    let [plain, arithmetic, wrong_type] =
        unsafe { [ffi::zend_ce_error, ffi::zend_ce_arithmetic_error, ffi::zend_ce_type_error] };
    let class = match error.kind() {
        ErrorKind::Invalid(name) => return throw_invalid(name, error.message()),
        ErrorKind::Backend { may_have_run } => {
            return BACKEND.throw_with(&error, MAY_HAVE_RUN, &may_have_run.into_zval());
        }
        ErrorKind::Misuse | ErrorKind::Interrupted => plain,
        ErrorKind::Overflow => arithmetic,
        ErrorKind::WrongType => wrong_type,
        ErrorKind::Timeout => TIMEOUT.entry(),
        ErrorKind::Deadlock => DEADLOCK.entry(),
        ErrorKind::Lost => LOST.entry(),
        ErrorKind::Full => FULL.entry(),
        ErrorKind::Unsupported => UNSUPPORTED.entry(),
        ErrorKind::JobFailed => JOB_FAILED.entry(),
        ErrorKind::Missing => BASE.entry(),
    };
    throw_as(class, error.message());
}

fn throw_invalid(name: &str, message: &str) {
    // SAFETY: the format has its argument, and the engine set the class before it loaded any module.
    unsafe {
        match position_of(name) {
            Some(at) => {
                let message = c_string(message);
                protect(|| ffi::zend_argument_value_error(at, c"%s".as_ptr(), message.as_ptr()));
            }
            None => _ = throw_as(ffi::zend_ce_value_error, &format!("{name} {message}")),
        }
    }
}

fn throw_as(class: *mut zend_class_entry, message: &str) -> *mut zend_object {
    let message = c_string(message);
    // SAFETY: callers pass a registered exception class, and the message is copied.
    protect(|| unsafe { ffi::zend_throw_exception(class, message.as_ptr(), 0) })
}

/// Among the running function's parameters, from 1.
fn position_of(name: &str) -> Option<u32> {
    // SAFETY: gives a C string that lasts as long as the function, or null past the last parameter.
    let name_at = |position| unsafe {
        let found = ffi::get_active_function_arg_name(position);
        (!found.is_null()).then(|| CStr::from_ptr(found).to_bytes())
    };
    (1..)
        .map_while(name_at)
        .position(|found| found == name.as_bytes())
        .map(|index| index as u32 + 1)
}
