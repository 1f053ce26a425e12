//! The data folder: making it, and refusing one that cannot keep jobs.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustix::fs::{StatVfsMountFlags, statfs, statvfs};

use super::workers::Workers;
use crate::backend::data_folder::{self, ROOT};
use crate::backend::queue_control::ControlProvider;
use crate::dsn::{Dsn, malformed};
use crate::error::Cannot;
use crate::inventory::StorageReport;
use crate::os::access::{Access, current_user};
use crate::os::folder::{DirSpec, Folder, Trust, create_folder};
use crate::os::remedy;
use crate::{Error, Result};

/// Their clients share no memory, which a write-ahead log needs.
const NETWORK_FILE_SYSTEMS: [(u32, &str); 6] = [
    (0x6969, "NFS"),
    (0x517B, "SMB"),
    (0xFE53_4D42, "SMB"),
    (0xFF53_4D42, "CIFS"),
    (0x00C3_6400, "CephFS"),
    (0x5346_414F, "AFS"),
];
/// tmpfs and ramfs.
const MEMORY_FILE_SYSTEMS: [u32; 2] = [0x0102_1994, 0x8584_58F6];
const ELSEWHERE: &str = "name a folder on a local disk in the DSN, as in local://?dir=/srv/queues";

pub struct DataFolder {
    spec: DirSpec,
    workers: RefCell<Option<Rc<Workers>>>,
}

impl DataFolder {
    pub fn take_from(dsn: &mut Dsn, access: Access) -> Result<Self> {
        let (path, trust) = match dsn.take("dir").map(PathBuf::from) {
            None => (data_folder::default_for(dsn), Trust::Public),
            Some(path) if path.is_absolute() => (path.components().collect(), Trust::Chosen),
            Some(_) => return Err(malformed("the option dir must be an absolute path")),
        };
        Ok(Self { spec: DirSpec { path, access, trust }, workers: RefCell::default() })
    }

    pub fn path(&self) -> &Path {
        &self.spec.path
    }

    pub fn open_existing(&self) -> Result<Option<Folder>> {
        let folder = self.spec.open_existing()?;
        folder.map(|folder| self.check_file_system().map(|()| folder)).transpose()
    }

    pub fn open(&self) -> Result<Folder> {
        if let Some(folder) = self.open_existing()? {
            return Ok(folder);
        }
        self.check_file_system()?;
        if self.spec.trust == Trust::Public && !Path::new(ROOT).exists() {
            create_folder(ROOT.as_ref(), current_user(), None, 0o1777).map_err(|cause| {
                let fix = remedy::as_root(&format!("install -d -m 1777 {ROOT}"));
                Error::backend(format!(
                    "Cannot create {ROOT}, where queues are kept: {cause}. To fix that, {fix}, or \
                     {ELSEWHERE}"
                ))
            })?;
        }
        self.spec.open().map_err(|error| Error::backend(format!("{error}. Or {ELSEWHERE}")))
    }

    pub fn usage(&self, folder: Option<&Folder>) -> Result<StorageReport> {
        let used = folder.map_or(Ok(0), Folder::allocated_bytes)?;
        let free = Some(self.spec.space()?.available).filter(|&free| free != u64::MAX);
        let (location, limit) = (self.path().display().to_string(), free.map(|free| used + free));
        Ok(StorageReport { kind: "disk", location, used, limit, free })
    }

    pub fn outlasts_a_reboot(&self) -> Option<bool> {
        Some(!MEMORY_FILE_SYSTEMS.contains(&(statfs(self.path()).ok()?.f_type as u32)))
    }

    /// Of the folder, or of the one in which it would be made.
    fn check_file_system(&self) -> Result<()> {
        let path = self.path();
        let nearest = path.ancestors().find(|it| it.exists()).unwrap_or(path);
        let what = || format!("examine {nearest:?}");
        let kind = statfs(nearest).cannot(what)?.f_type as u32;
        let problem = match NETWORK_FILE_SYSTEMS.iter().find(|(magic, _)| *magic == kind) {
            Some((_, name)) => format!("it is on {name}, where SQLite is not safe. To fix that,"),
            None if statvfs(nearest).cannot(what)?.f_flag.contains(StatVfsMountFlags::RDONLY) => {
                "it is read-only. To fix that, mount a volume there (under systemd, add it to \
                 ReadWritePaths), or"
                    .to_owned()
            }
            None => return Ok(()),
        };
        Err(Error::backend(format!("Cannot keep queues in {path:?}: {problem} {ELSEWHERE}")))
    }

    pub fn workers(
        &self,
        folder: &Folder,
        controls: &Rc<dyn ControlProvider>,
    ) -> Result<Rc<Workers>> {
        let mut workers = self.workers.borrow_mut();
        match workers.as_ref().filter(|workers| workers.serves(folder)) {
            Some(workers) => Ok(workers.clone()),
            None => {
                Ok(workers.insert(Rc::new(Workers::in_folder(folder, controls.clone())?)).clone())
            }
        }
    }
}
