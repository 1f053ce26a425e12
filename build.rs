use ext_php_rs_build::{
    PHPInfo, emit_check_cfg, emit_php_cfg_flags, emit_rerun_if_env_changed, find_php,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Fork handlers, thread-local destructors and threads must never outlive their code.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");

    // Gives `cfg(php83)` and the like, each true from that version on.
    emit_rerun_if_env_changed();
    emit_check_cfg();
    emit_php_cfg_flags(PHPInfo::get(&find_php()?)?.zend_version()?.try_into()?);
    Ok(())
}
