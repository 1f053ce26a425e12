//! A private `shm://` namespace.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rsipc_core::backend::Backend;
use rsipc_core::dsn::Dsn;
use rsipc_core::factory;
use rsipc_core::runtime::host::{self, Host};
use tempfile::TempDir;

/// Small, so that names and records are soon recycled.
pub const LOCKS: u32 = 8;

const BOOT_ID_OFFSET: u64 = 24;

pub struct Namespace(TempDir);

impl Namespace {
    pub fn new() -> Self {
        Self::under(Path::new("/dev/shm"))
    }

    /// Beside this program, since the temporary folder may be in memory.
    pub fn on_disk() -> Self {
        let program = std::env::current_exe().expect("the path of this program");
        Self::under(program.parent().expect("its folder"))
    }

    fn under(parent: &Path) -> Self {
        let namespace = Self(TempDir::with_prefix_in("rsipc-proof-", parent).expect("a folder"));
        std::fs::create_dir(namespace.folder()).expect("a folder in it");
        namespace
    }

    /// In the order of their names, open for reading and writing.
    pub fn segments(&self) -> Vec<File> {
        let entries = std::fs::read_dir(self.folder()).expect("the folder");
        let paths: BTreeSet<_> = entries.map(|entry| entry.expect("an entry").path()).collect();
        let open = |path| File::options().read(true).write(true).open(path).expect("a segment");
        paths.into_iter().map(open).collect()
    }

    pub fn reboot(&self) {
        for segment in self.segments() {
            segment.write_all_at(b"long ago", BOOT_ID_OFFSET).expect("a header");
        }
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("namespace")
    }

    /// Each process gets a path of its own, so that it counts as one even if it shares a thread.
    pub fn open(&self, process: usize) -> Rc<Backend> {
        let path = self.0.path().join(process.to_string());
        if !path.is_symlink() {
            std::os::unix::fs::symlink(self.folder(), &path).expect("a link to the folder");
        }
        open(&format!("shm://{}?locks={LOCKS}&timeout=0.03", path.display()))
    }

    /// For processes that run in real time.
    pub fn dsn(&self) -> String {
        format!("shm://{}?timeout=60", self.folder().display())
    }
}

/// What the product logs here is about trouble that the checkers cause on purpose.
struct Silent;

impl Host for Silent {
    fn log(&self, _: &str) {}
}

pub fn open(dsn: &str) -> Rc<Backend> {
    host::install(&Silent);
    Dsn::parse(dsn.as_bytes()).and_then(factory::create).expect("the DSN is well formed")
}
