fn main() {
    // Fork handlers, thread-local destructors and threads must never outlive their code.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
