//! `flock://`: one file for each lock that is held, locked with `flock(2)`.

mod lock_file;
mod seat;

use std::cell::RefCell;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use self::lock_file::LockFile;
use self::seat::FlockSeat;
use super::Backend;
use crate::dsn::{Dsn, malformed};
use crate::hold::{Claim, Hold, Kind};
use crate::inventory::{HoldsReport, Inventory, Unreadable};
use crate::os::access::Access;
use crate::os::file_name;
use crate::os::folder::{Folder, Place, Trust};
use crate::os::markers::{self, Markers};
use crate::{Error, Result};

const SUFFIX: &str = ".lock";

pub struct Flock {
    place: Place,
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
        let access = Access::take_from(dsn)?;
        let keeps_files = dsn.take_flag("keep")?;
        let trust = if keeps_files { Trust::AsFound } else { Trust::Chosen };
        let namespace = format!("flock://{}", path.display());
        Ok(Self {
            place: Place { path, access, trust },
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
                Ok(folder.insert(Rc::new(self.place.open()?)).clone())
            }
        }
    }

    fn markers(&self) -> Result<Arc<Markers>> {
        self.markers.get_or_open(|| Markers::above(&self.place.path))
    }
}

fn unsupported(feature: &str) -> Error {
    Error::unsupported("flock", feature, "shm:// or redis://")
}

impl Backend for Flock {
    fn hold(self: Rc<Self>, claim: Claim) -> Result<Rc<Hold>> {
        if claim.kind == Kind::Semaphore {
            return Err(Error::unsupported("flock", "semaphores", "shm://, sysv:// or redis://"));
        }
        if claim.detached {
            return Err(unsupported("detached holds"));
        }
        if claim.ttl.is_some() {
            return Err(unsupported("ttl"));
        }
        let seat = FlockSeat::new(self, &claim.name);
        Ok(Hold::new(claim, seat))
    }

    /// Waiters poll, so the kernel knows of none.
    fn inspect(&self) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        let Some(folder) = self.place.open_existing()?.map(Rc::new) else { return Ok(inventory) };
        for file in folder.files()? {
            let Some(name) = file_name::decode(&file, SUFFIX) else { continue };
            let opened = LockFile::open(&folder, &file);
            match opened.and_then(|found| found.map_or(Ok(Vec::new()), LockFile::holders)) {
                Ok(holders) if holders.is_empty() => {}
                Ok(holders) => inventory.locks.push(HoldsReport { name, holders, waiters: 0 }),
                Err(error) => {
                    let path = folder.path_of(&file).into_os_string().into_vec();
                    inventory.unreadable.push(Unreadable::new("lock", &name, path, error)?);
                }
            }
        }
        Ok(inventory)
    }
}
