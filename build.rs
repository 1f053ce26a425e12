use std::process::Command;

use ext_php_rs_build::{
    PHPInfo, emit_check_cfg, emit_php_cfg_flags, emit_rerun_if_env_changed, find_php, path_from_env,
};

const MACROS: &str = "src/engine/macros.c";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Fork handlers, thread-local destructors and threads must never outlive their code.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");

    // Gives `cfg(php83)` and the like, each true from that version on.
    emit_rerun_if_env_changed();
    emit_check_cfg();
    emit_php_cfg_flags(PHPInfo::get(&find_php()?)?.zend_version()?.try_into()?);

    println!("cargo::rerun-if-changed={MACROS}");
    let php_config = path_from_env("PHP_CONFIG").unwrap_or("php-config".into());
    let includes = String::from_utf8(Command::new(php_config).arg("--includes").output()?.stdout)?;
    cc::Build::new()
        .file(MACROS)
        .flags(includes.split_whitespace())
        .define("_GNU_SOURCE", None)
        .warnings(false)
        .try_compile("macros")?;
    Ok(())
}
