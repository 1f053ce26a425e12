//! A private `shm://` namespace.

use std::path::PathBuf;
use std::rc::Rc;

use rsipc_core::backend::{self, Backend};
use rsipc_core::dsn::Dsn;
use tempfile::TempDir;

/// Small, so that names and records are soon recycled.
pub const LOCKS: u32 = 8;

pub struct Namespace(TempDir);

impl Namespace {
    pub fn new() -> Self {
        let root = TempDir::with_prefix_in("rsipc-proof-", "/dev/shm").expect("a temporary folder");
        let namespace = Self(root);
        std::fs::create_dir(namespace.folder()).expect("a folder in it");
        namespace
    }

    pub fn folder(&self) -> PathBuf {
        self.0.path().join("namespace")
    }

    /// Each process gets a path of its own, so that it counts as one even if it shares a thread.
    pub fn open(&self, process: usize) -> Rc<dyn Backend> {
        let path = self.0.path().join(process.to_string());
        if !path.is_symlink() {
            std::os::unix::fs::symlink(self.folder(), &path).expect("a link to the folder");
        }
        open(&format!("shm://{}?locks={LOCKS}&timeout=0.03", path.display()))
    }
}

pub fn open(dsn: &str) -> Rc<dyn Backend> {
    Dsn::parse(dsn.as_bytes()).and_then(backend::create).expect("the DSN is well formed")
}
