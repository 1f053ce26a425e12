//! `flock://`: one file for each lock that is held, locked with `flock(2)`.

mod lock;
mod lock_file;

use std::cell::RefCell;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use self::lock::FlockLock;
use self::lock_file::LockFile;
use super::{Driver, Providers};
use crate::Result;
use crate::backend::file_name;
use crate::capability::{Capabilities, Capability};
use crate::dsn::{Dsn, malformed};
use crate::inventory::{InspectQuery, Inspector, Inventory, LockReport, Unreadable};
use crate::os::folder::{DirSpec, Folder, Trust};
use crate::os::markers::{self, Markers};
use crate::sync::{LockKind, LockProvider, LockSpec, RawLock};

pub const DRIVER: Driver = Driver {
    schemes: &["flock"],
    is_alias: |_| false,
    capabilities: Capabilities::of(&[Capability::Locks, Capability::InstantRecovery]),
    open: |dsn| {
        let flock = Rc::new(Flock::new(dsn)?);
        Ok(Providers { locks: Some(flock.clone()), ..Providers::new(flock) })
    },
};

const SUFFIX: &str = ".lock";

pub struct Flock {
    dir: DirSpec,
    /// The folder's path as text.
    namespace: String,
    /// Files stay, because other programs lock them too.
    keeps_files: bool,
    folder: RefCell<Option<Rc<Folder>>>,
    markers: markers::PerProcess,
}

impl Flock {
    pub fn new(dsn: &mut Dsn) -> Result<Self> {
        dsn.refuse_credentials()?;
        if !dsn.authority.is_empty() || dsn.path.is_empty() {
            return Err(malformed(
                "flock:// takes the absolute path of a folder, as in flock:///a/dir",
            ));
        }
        let path: PathBuf = PathBuf::from(&dsn.path).components().collect();
        let access = dsn.take_access()?;
        let keeps_files = dsn.take_flag("keep")?;
        let trust = if keeps_files { Trust::AsFound } else { Trust::Chosen };
        let namespace = format!("flock://{}", path.display());
        Ok(Self {
            dir: DirSpec { path, access, trust },
            namespace,
            keeps_files,
            folder: RefCell::default(),
            markers: markers::PerProcess::default(),
        })
    }

    fn folder(&self) -> Result<Rc<Folder>> {
        let mut folder = self.folder.borrow_mut();
        match folder.as_ref().filter(|folder| !folder.is_gone()) {
            Some(folder) => Ok(folder.clone()),
            None => {
                // A link in the path may lead elsewhere now.
                self.markers.forget();
                Ok(folder.insert(Rc::new(self.dir.open()?)).clone())
            }
        }
    }

    fn markers(&self) -> Result<Arc<Markers>> {
        self.markers.get_or_open(|| Markers::above(&self.dir.path))
    }
}

impl LockProvider for Flock {
    fn raw_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>> {
        Ok(Box::new(FlockLock::new(self, &spec.name)))
    }
}

impl Inspector for Flock {
    fn location(&self) -> Option<String> {
        Some(self.namespace.clone())
    }

    /// Waiters are not counted.
    fn inspect(&self, query: &InspectQuery) -> Result<Inventory> {
        if query.skips_holds {
            return Ok(Inventory::default());
        }
        let mut inventory = Inventory::default();
        let Some(folder) = self.dir.open_existing()?.map(Rc::new) else { return Ok(inventory) };
        for file in folder.files()? {
            let Some(name) = file_name::decode(&file, SUFFIX) else { continue };
            let opened = LockFile::open(&folder, &file);
            match opened.and_then(|found| found.map_or(Ok(Vec::new()), LockFile::holders)) {
                Ok(holders) => {
                    let report = LockReport::of_anonymous_waiters(name, holders, 0);
                    inventory.add_hold(query, LockKind::Lock, report);
                }
                Err(error) => {
                    let path = folder.path_of(&file).into_os_string().into_vec();
                    inventory.unreadable.push(Unreadable::new("lock", &name, path, error)?);
                }
            }
        }
        Ok(inventory)
    }
}
