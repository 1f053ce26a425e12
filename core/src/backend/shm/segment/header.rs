//! A segment's header: writing it into a new file, and validating that of an existing one.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use rustix::fs::ftruncate;
use xxhash_rust::xxh3::xxh3_64;

use super::Upgrade;
use super::space::allocate;
use crate::error::{Cannot, Defect};
use crate::os::byte_lock::{self, ByteLock};
use crate::os::folder::Folder;
use crate::os::fork::PrivateFd;
use crate::os::mapping::{Mapping, View, is_in_memory};
use crate::os::shared::{Word32, Word64, shared_struct};
use crate::{Error, Result};

const MAGIC: u64 = u64::from_le_bytes(*b"rsipcseg");
pub const LIVE: u64 = u64::from_le_bytes(*b"live    ");
pub const RETIRED: u64 = u64::from_le_bytes(*b"retired ");

/// The byte that everyone who maps a segment on a disk shares a lock on. It is no process id.
const IN_USE: u32 = 0;

/// The version that stands for a queue on disk, where one in shared memory would be.
pub const ON_DISK: u32 = 257;
/// The content of a segment that only wakes sleepers.
pub const EVENTS: [u8; 8] = *b"events  ";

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
        /// The version that the file was created with, or 0 for version 1. An upgrade leaves it alone.
        body_version: Word64,
    }
}

/// What a segment holds, and the version of its layout.
pub struct Format {
    pub content: [u8; 8],
    pub version: u32,
    /// How a file of version 1 gets to this version.
    pub upgrade: Option<Upgrade>,
}

impl Header {
    pub fn is_usable(&self, path: &Path, format: &Format, file: &PrivateFd) -> Result<bool> {
        let (status, version) = (self.status.load(Acquire), self.version.load(Relaxed));
        if self.magic.load(Relaxed) != MAGIC
            || self.content.load(Relaxed).to_le_bytes() != format.content
        {
            return Err(damaged(path, "its header has the wrong magic number"));
        }
        let can_upgrade =
            format.upgrade.is_some() && (version == 1 || version == 2 && self.is_version_1());
        if version != format.version && !can_upgrade {
            if matches!((version, format.version), (ON_DISK, 1 | 2) | (2, ON_DISK)) {
                return Err(elsewhere(path, version == ON_DISK));
            }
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
        if self.is_from_before_a_reboot(file).cannot(|| format!("examine {path:?}"))? {
            self.status.store(RETIRED, SeqCst);
            return Ok(false);
        }
        // The status is read first, since an upgrade changes it last.
        Ok(self.status.load(SeqCst) == LIVE || self.is_being_upgraded())
    }

    /// Whether anything is lost with it.
    pub fn has_data(&self) -> bool {
        self.version.load(Relaxed) != ON_DISK && self.content.load(Relaxed).to_le_bytes() != EVENTS
    }

    pub fn is_version_1(&self) -> bool {
        self.body_version.load(Relaxed) == 0
    }

    pub fn is_being_upgraded(&self) -> bool {
        self.is_version_1() && self.version.load(SeqCst) != 1
    }

    /// For a file of version 1 that is locked in place. False when it was retired first.
    pub fn begin_upgrade(&self) -> bool {
        if self.status.load(SeqCst) == LIVE {
            self.version.store(2, SeqCst);
        }
        self.is_being_upgraded()
    }

    /// Some containers have a boot id of their own, so one that differs counts only on a disk, and
    /// only if nobody has the file mapped. Locks `mapped`, whose mapping keeps the lock.
    pub fn is_from_before_a_reboot(&self, mapped: &PrivateFd) -> io::Result<bool> {
        if is_in_memory(mapped)? {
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

/// A whole segment that has no name yet. `None` when there is no room for its first `committed` bytes.
pub fn create(
    folder: &Folder,
    file: &OsStr,
    format: &Format,
    length: usize,
    committed: usize,
    initialise: impl Fn(&Rc<Mapping>),
) -> Result<Option<PrivateFd>> {
    let path = folder.path_of(file);
    let draft = folder.draft()?;
    ftruncate(&draft, length as u64).cannot(|| format!("create {path:?}"))?;
    if !allocate(&draft, &path, 0..committed.max(BODY))? {
        return Ok(None);
    }
    let mapping = Mapping::new(&draft, length).cannot(|| format!("map {path:?}"))?;
    let header: View<Header> = mapping.view(0).expect("a segment is longer than its header");
    header.magic.store(MAGIC, Relaxed);
    header.content.store(u64::from_le_bytes(format.content), Relaxed);
    header.version.store(format.version, Relaxed);
    header.body_version.store(if format.version == 1 { 0 } else { format.version.into() }, Relaxed);
    header.boot.store(boot().cannot(|| "read the boot id".into())?, Relaxed);
    header.length.store(length as u64, Relaxed);
    initialise(&mapping);
    header.status.store(LIVE, SeqCst);
    Ok((!mapping.has_faulted()).then_some(draft))
}

/// Clocks and process ids mean nothing after a reboot, which a folder on a disk survives.
fn boot() -> io::Result<u64> {
    Ok(xxh3_64(&std::fs::read("/proc/sys/kernel/random/boot_id")?))
}

#[cold]
pub fn elsewhere(path: &Path, is_on_disk: bool) -> Error {
    let (place, scheme) = if is_on_disk { ("on disk", "local") } else { ("in memory", "shm") };
    Error::backend(format!(
        "The queue of {path:?} is kept {place}, and a name is in one place only. Use it through \
         {scheme}:// in every process, or move its jobs with `rsipc move`"
    ))
    .with_defect(Defect::Elsewhere)
}

pub fn damaged(path: &Path, symptom: &str) -> Error {
    Error::backend(format!("The segment {path:?} is damaged: {symptom}. Delete it to start afresh"))
        .with_defect(Defect::Damaged)
}
