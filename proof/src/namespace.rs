//! A private `shm://` or `local://` namespace.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rsipc_core::backend::Backend;
use rsipc_core::dsn::Dsn;
use rsipc_core::factory;
use rsipc_core::runtime::host::{self, Host};
use rsipc_core::{Error, ErrorKind, Result};
use tempfile::TempDir;

/// Small, so that slots are soon recycled, and the lock table soon grows.
pub const LOCKS: u32 = 8;

const BOOT_ID_OFFSET: u64 = 24;

pub struct Namespace {
    root: TempDir,
    /// Whether [`Self::open`] gives `local://`, with queues in SQLite.
    is_local: bool,
}

impl Namespace {
    pub fn new() -> Self {
        Self::under(Path::new("/dev/shm"))
    }

    pub fn local() -> Self {
        Self { is_local: true, ..Self::new() }
    }

    /// Beside this program, since the temporary folder may be in memory.
    pub fn on_disk() -> Self {
        let program = std::env::current_exe().expect("the path of this program");
        Self::under(program.parent().expect("its folder"))
    }

    fn under(parent: &Path) -> Self {
        let root = TempDir::with_prefix_in("rsipc-proof-", parent).expect("a folder");
        let namespace = Self { root, is_local: false };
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

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("namespace")
    }

    /// Each process gets a path of its own, so that it counts as one even if it shares a thread.
    pub fn open(&self, process: usize) -> Rc<Backend> {
        IS_SIMULATED.set(true);
        let path = self.root.path().join(process.to_string());
        if !path.is_symlink() {
            std::os::unix::fs::symlink(self.folder(), &path).expect("a link to the folder");
        }
        open(&self.dsn_at(&path, &format!("locks={LOCKS}&timeout=0.03")))
    }

    /// For processes that run in real time.
    pub fn dsn(&self) -> String {
        IS_SIMULATED.set(false);
        self.dsn_at(&self.folder(), "timeout=60")
    }

    fn dsn_at(&self, path: &Path, options: &str) -> String {
        let (path, queues) = (path.display(), data_folder_of(&self.folder()));
        match self.is_local {
            true => format!("local://{path}?{options}&dir={}", queues.display()),
            false => format!("shm://{path}?{options}"),
        }
    }
}

/// Exists only on `local://`.
pub fn data_folder_of(folder: &Path) -> PathBuf {
    folder.with_file_name("queues")
}

thread_local! {
    /// Whether processes are stopped and run by a checker, and not by the kernel.
    static IS_SIMULATED: Cell<bool> = const { Cell::new(false) };
    static HAS_POP_FAILED: Cell<bool> = const { Cell::new(false) };
    static IS_RESENDING: Cell<bool> = const { Cell::new(false) };
}

/// What the product logs here is about trouble that the checkers cause on purpose.
struct Silent;

impl Host for Silent {
    fn log(&self, message: &str) {
        if message.starts_with("the job") && message.contains("waits for its back end") {
            IS_RESENDING.set(true);
        } else if message.starts_with("a worker waits") {
            HAS_POP_FAILED.set(true);
        }
    }

    /// An answer waits for a stopped writer without end, and a checker resumes that writer only
    /// afterwards. So this ends the wait after one more try, as a signal handler could.
    fn run_interrupts(&self) -> Result<()> {
        if IS_SIMULATED.get() && IS_RESENDING.take() {
            return Err(Error::new(ErrorKind::Timeout, "Behind a stopped writer"));
        }
        // A try whose reply was lost may have taken a job, and a history has one effect for each call.
        if HAS_POP_FAILED.take() && !IS_SIMULATED.get() {
            return Err(Error::new(ErrorKind::Backend { may_have_run: true }, "An outage"));
        }
        Ok(())
    }
}

/// Runs a job's answer or progress. On a server, one that was sent again and then found its job gone
/// may have taken effect the first time.
pub fn answering(send: impl FnOnce() -> Result<()>) -> Result<()> {
    IS_RESENDING.set(false);
    let outcome = send();
    let is_in_doubt = IS_RESENDING.take() && !IS_SIMULATED.get();
    outcome.map_err(|error| match is_in_doubt {
        true => error.with_kind(ErrorKind::Backend { may_have_run: true }),
        false => error,
    })
}

pub fn open(dsn: &str) -> Rc<Backend> {
    host::install(&Silent);
    Dsn::parse(dsn.as_bytes()).and_then(factory::create).expect("the DSN is well formed")
}
