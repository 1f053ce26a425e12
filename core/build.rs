const C_FILE: &str = "src/os/lock_wait.c";

fn main() {
    println!("cargo::rerun-if-changed={C_FILE}");
    cc::Build::new().file(C_FILE).warnings_into_errors(true).compile("rsipc_lock_wait");
}
