//! A segment's header: writing it into a new file, and validating that of an existing one.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use rustix::fs::{FallocateFlags, fallocate, fstatfs};
use rustix::io::{Errno, retry_on_intr};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Cannot, Defect};
use crate::os::byte_lock::{self, ByteLock};
use crate::os::folder::Folder;
use crate::os::fork::PrivateFd;
use crate::os::mapping::{Mapping, View};
use crate::os::shared::{Word32, Word64, shared_struct};
use crate::{Error, Result};

const MAGIC: u64 = u64::from_le_bytes(*b"rsipcseg");
pub const LIVE: u64 = u64::from_le_bytes(*b"live    ");
pub const RETIRED: u64 = u64::from_le_bytes(*b"retired ");

/// The byte that everyone who maps a segment on a disk shares a lock on. It is no process id.
const IN_USE: u32 = 0;

/// Where a segment's own content starts.
pub const BODY: usize = size_of::<Header>();

shared_struct! {
    #[repr(align(64))]
    pub struct Header: 64 bytes {
        magic: Word64,
        content: Word64,
        version: Word32,
        pub last_process: Word32,
        boot: Word64,
        /// Only grows, and only once the file has.
        pub length: Word64,
        /// `LIVE` or `RETIRED`. Anything else is damage, which open handles thus notice at once.
        pub status: Word64,
    }
}

/// What a segment holds, and the version of its layout.
pub struct Format {
    pub content: [u8; 8],
    pub version: u32,
}

impl Header {
    pub fn is_usable(&self, path: &Path, format: &Format, file: &PrivateFd) -> Result<bool> {
        let (status, version) = (self.status.load(Acquire), self.version.load(Relaxed));
        if self.magic.load(Relaxed) != MAGIC
            || self.content.load(Relaxed).to_le_bytes() != format.content
        {
            return Err(damaged(path, "its header has the wrong magic number"));
        }
        if version != format.version {
            return Err(Error::backend(format!(
                "The segment {path:?} has format version {version}, and this rsipc knows only \
                 version {}: upgrade rsipc, or use another namespace",
                format.version
            ))
            .with_defect(Defect::of_version(version, format.version)));
        }
        if status != LIVE && status != RETIRED {
            return Err(damaged(path, "its header was overwritten"));
        }
        let is_stale = self.is_from_before_a_reboot(file).cannot(|| format!("examine {path:?}"))?;
        if is_stale {
            self.status.store(RETIRED, SeqCst);
        }
        Ok(self.status.load(SeqCst) == LIVE)
    }

    /// Some containers have a boot id of their own, so one that differs counts only on a disk, and
    /// only if nobody has the file mapped. Locks `mapped`, whose mapping keeps the lock.
    fn is_from_before_a_reboot(&self, mapped: &PrivateFd) -> io::Result<bool> {
        if fstatfs(mapped)?.f_type as u32 == libc::TMPFS_MAGIC as u32 {
            return Ok(false);
        }
        if self.boot.load(Relaxed) != boot()?
            && byte_lock::try_set(mapped, IN_USE, ByteLock::Exclusive)?
        {
            return Ok(true);
        }
        // Whoever is in the way has just found it stale.
        Ok(!byte_lock::try_set(mapped, IN_USE, ByteLock::Shared)?)
    }
}

/// Publishing commits: nobody sees a segment that is not whole.
pub fn create(
    folder: &Folder,
    file: &OsStr,
    format: &Format,
    length: usize,
    initialise: impl Fn(&Rc<Mapping>),
) -> Result<()> {
    let path = folder.path_of(file);
    let draft = folder.draft()?;
    allocate(&draft, &path, length)?;
    let mapping = Mapping::new(&draft, length).cannot(|| format!("map {path:?}"))?;
    let header: View<Header> = mapping.view(0).expect("a segment is longer than its header");
    header.magic.store(MAGIC, Relaxed);
    header.content.store(u64::from_le_bytes(format.content), Relaxed);
    header.version.store(format.version, Relaxed);
    header.boot.store(boot().cannot(|| "read the boot id".into())?, Relaxed);
    header.length.store(length as u64, Relaxed);
    initialise(&mapping);
    header.status.store(LIVE, SeqCst);
    if mapping.has_faulted() {
        return Err(Error::backend(format!("Cannot write to {path:?}: its file system is full")));
    }
    folder.publish(draft, file)
}

/// In full: a sparse file on a full tmpfs would fail in the middle of a later write.
pub fn allocate(file: impl AsFd, path: &Path, length: usize) -> Result<()> {
    retry_on_intr(|| fallocate(&file, FallocateFlags::empty(), 0, length as u64)).map_err(|cause| {
        let fix = match cause {
            Errno::NOSPC => ". Free or enlarge that file system (Docker: --shm-size)",
            _ => "",
        };
        Error::backend(format!("Cannot allocate {length} bytes for {path:?}: {cause}{fix}"))
    })
}

/// Clocks and process ids mean nothing after a reboot, which a folder on a disk survives.
fn boot() -> io::Result<u64> {
    Ok(xxh3_64(&std::fs::read("/proc/sys/kernel/random/boot_id")?))
}

pub fn damaged(path: &Path, symptom: &str) -> Error {
    Error::backend(format!("The segment {path:?} is damaged: {symptom}. Delete it to start afresh"))
        .with_defect(Defect::Damaged)
}
