//! The life cycle of the module and of each request.

use std::ffi::c_int;
use std::mem::zeroed;
use std::panic::catch_unwind;

use rsipc_core::Result;
use rsipc_core::runtime::host::{FiberId, Host};
use rsipc_core::runtime::request;

use super::class::Startup;
use super::ffi::{self, SUCCESS, c_string, static_c_string, zend_module_entry};
use super::function::Function;
use super::{bailout, exceptions, host, session, settings, values};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What PHP calls when it loads the library.
#[unsafe(no_mangle)]
extern "C" fn get_module() -> *mut zend_module_entry {
    // SAFETY: every field is a number or a pointer that may be null; the build id is a constant.
    let (blank, build_id) = unsafe { (zeroed(), ffi::ext_php_rs_php_build_id()) };
    Box::leak(Box::new(zend_module_entry {
        size: size_of::<zend_module_entry>() as u16,
        zend_api: ffi::ZEND_MODULE_API_NO,
        zend_debug: ext_php_rs::PHP_DEBUG.into(),
        zts: ext_php_rs::PHP_ZTS.into(),
        build_id,
        deps: session::dependencies(),
        name: c"rsipc".as_ptr(),
        version: static_c_string(VERSION),
        functions: Function::table(&crate::functions::all()),
        module_startup_func: Some(module_startup),
        module_shutdown_func: Some(module_shutdown),
        request_startup_func: Some(request_startup),
        request_shutdown_func: Some(request_shutdown),
        post_deactivate_func: Some(post_deactivate),
        info_func: Some(module_info),
        ..blank
    }))
}

extern "C" fn module_startup(_: c_int, module_number: c_int) -> c_int {
    let startup = Startup(());
    rsipc_core::runtime::host::install(&host::PhpHost);
    rsipc_core::signals::ignored_at_start();
    settings::register(module_number);
    session::register();
    exceptions::register(&startup);
    crate::classes::register(&startup);
    // SAFETY: at start-up, after PHP has put the module's functions in this table.
    unsafe {
        let table = (*ffi::ext_php_rs_compiler_globals()).function_table;
        Function::mark_sensitive_parameters(&crate::functions::all(), table);
    }
    SUCCESS
}

extern "C" fn module_shutdown(_: c_int, module_number: c_int) -> c_int {
    // SAFETY: `module_startup` registered them under this number.
    unsafe { ffi::zend_unregister_ini_entries(module_number) };
    SUCCESS
}

extern "C" fn request_startup(_: c_int, _: c_int) -> c_int {
    host::note_main_stack();
    // SAFETY: a request starts.
    unsafe { values::start_request() };
    SUCCESS
}

/// Ends a request of a server that runs many within one of PHP's.
pub fn end_request() -> Result<()> {
    let fiber = host::PhpHost.fiber();
    session::write_and_close(fiber);
    // What other Fibers took may be another request's, unless nothing can reach it. Where requests
    // run in Fibers that is the usual case, and a collection after each would cost too much.
    if request::end_request_of(fiber) && fiber == FiberId::MAIN {
        // SAFETY: a function of ours is running, in no critical section: this may run destructors.
        bailout::protect(|| unsafe { ffi::gc_collect_cycles.map(|collect| collect()) });
    }
    exceptions::pending_exception()
}

extern "C" fn request_shutdown(_: c_int, _: c_int) -> c_int {
    exceptions::guarded(|| {
        host::set_wait_hook(None);
        Ok(())
    });
    SUCCESS
}

/// Runs after every destructor, and after a fatal error too.
extern "C" fn post_deactivate() -> c_int {
    host::leak_wait_hook();
    // SAFETY: the request has ended.
    unsafe { values::reclaim_scratch() };
    values::clear_key_cache();
    let _ = catch_unwind(session::forget);
    let _ = catch_unwind(request::end_request);
    bailout::end_request();
    SUCCESS
}

extern "C" fn module_info(_: *mut zend_module_entry) {
    let backend = settings::redacted();
    let rows = [("rsipc support", "enabled"), ("Version", VERSION), (settings::NAME, &backend)];
    let rows = rows.map(|(label, value)| (c_string(label), c_string(value)));
    // SAFETY: each row is given the two C strings that it announces, and PHP escapes them.
    bailout::try_call(|| unsafe {
        ffi::php_info_print_table_start();
        for (label, value) in &rows {
            ffi::php_info_print_table_row(2, label.as_ptr(), value.as_ptr());
        }
        ffi::php_info_print_table_end();
    });
    drop((backend, rows));
    bailout::resume_if_pending();
}
