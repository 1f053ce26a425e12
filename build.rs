use std::path::PathBuf;
use std::process::Command;

use ext_php_rs_build::{
    PHPInfo, emit_check_cfg, emit_php_cfg_flags, emit_rerun_if_env_changed, find_php, path_from_env,
};

const HEADER: &str = "src/engine/shim.h";
const C_FILES: [&str; 3] =
    ["src/engine/fibers.c", "src/engine/shim.c", "src/engine/stack_checks.c"];

/// What the extension needs from [`HEADER`] and ext-php-rs does not bind, as regular expressions.
/// Types that are not listed come from ext-php-rs.
const BINDINGS: &[&str] = &[
    "rsipc_.*",
    // Arguments and calls
    "zend_parse_arg_(bool|long|double|str|number)_slow",
    "zend_argument_(type|value)_error",
    "zend_wrong_callback_error",
    "get_active_function_arg_name",
    "zend_type_to_string",
    "zend_zval_type_name",
    "zend_call_function",
    "zend_release_fcall_info_cache",
    "ZEND_CALL_RELEASE_THIS",
    // Classes and exceptions
    "zend_add_attribute",
    "_?zend_attribute(_arg)?",
    "ZEND_ATTRIBUTE_PERSISTENT",
    "ZEND_UNCOMPARABLE",
    "zend_update_property",
    "spl_ce_RuntimeException",
    "zend_clear_exception",
    "zend_is_(unwind|graceful)_exit",
    // Values
    "GC_(STRING|INFO_MASK|NOT_COLLECTABLE)",
    "HASH_FLAG_(PACKED|STATIC_KEYS)",
    "IS_STR_VALID_UTF8",
    "ZEND_COMPILE_PRELOAD",
    "zend_string_hash_func",
    "zend_hash_real_init_packed",
    "smart_str",
    "php_(un)?serialize_data(_t)?",
    "php_var_(un)?serialize(_init|_destroy)?",
    "php_var_unserialize_set_(allowed_classes|max_depth)",
    // The request and the module
    "zend_timeout",
    "gc_collect_cycles",
    "MODULE_DEP_OPTIONAL",
    "zend_fiber_switch_(block|unblock|blocked)",
    "zend_unregister_ini_entries",
    "php_log_err_with_severity",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Fork handlers, thread-local destructors and threads must never outlive their code.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    for file in C_FILES.into_iter().chain([HEADER, "build.rs"]) {
        println!("cargo::rerun-if-changed={file}");
    }

    // Gives `cfg(php83)` and the like, each true from that version on.
    emit_rerun_if_env_changed();
    emit_check_cfg();
    let php = PHPInfo::get(&find_php()?)?;
    emit_php_cfg_flags(php.zend_version()?.try_into()?);
    if php.thread_safety()? {
        println!("cargo::rustc-cfg=php_zts");
    }

    let php_config = path_from_env("PHP_CONFIG").unwrap_or("php-config".into());
    let includes = String::from_utf8(Command::new(php_config).arg("--includes").output()?.stdout)?;
    let flags = Vec::from_iter(includes.split_whitespace().chain(["-D_GNU_SOURCE"]));
    cc::Build::new().files(C_FILES).flags(&flags).warnings(false).try_compile("shim")?;
    bindgen::builder()
        .header(HEADER)
        .clang_args(&flags)
        .allowlist_item(BINDINGS.join("|"))
        .allowlist_recursively(false)
        .generate_comments(false)
        .layout_tests(false)
        .formatter(bindgen::Formatter::None)
        .generate()?
        .write_to_file(PathBuf::from(std::env::var("OUT_DIR")?).join("bindings.rs"))?;
    Ok(())
}
