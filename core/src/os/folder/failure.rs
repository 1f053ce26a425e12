//! Errors in a folder, each with the fix for its cause.

use std::ffi::OsStr;
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD};
use rustix::io::Errno;

use super::{Folder, Trust};
use crate::Error;
use crate::os::access::{Access, current_user};
use crate::os::remedy::{self, Object};

impl Folder {
    /// "Cannot {action}", with the fix where the cause has one.
    #[cold]
    pub(super) fn failure(&self, cause: Errno, action: String, file: Option<&OsStr>) -> Error {
        let fix = match cause {
            Errno::ACCESS => format!(". To fix that, {}", self.way_to(file)),
            Errno::OPNOTSUPP => {
                ". Its file system lacks O_TMPFILE, as NFS and all of gVisor's do. \
                                 Choose another folder, or use Redis"
                    .into()
            }
            _ => String::new(),
        };
        Error::backend(format!("Cannot {action}: {cause}{fix}"))
    }

    fn way_to(&self, file: Option<&OsStr>) -> String {
        let (folder, file) = (&self.spec.path, file.map(|file| self.path_of(file)));
        let is_as_found = self.spec.trust == Trust::AsFound;
        let can_enter = may(folder, fs::Access::EXEC_OK);
        match file {
            Some(file) if file.exists() && is_as_found => remedy::chmod("a+r", &file),
            Some(file) if file.exists() => {
                let access = Access { group: self.group, ..self.spec.access };
                access.with_grantee(|to| Object::File(&file).grant(to, &[]))
            }
            _ if self.owner == current_user() => remedy::chmod("u+rwx", folder),
            Some(_) if !can_enter => remedy::chmod("a+x", folder),
            Some(file) if is_as_found => {
                remedy::as_root(&format!("install -m 644 /dev/null {}", remedy::quote_path(&file)))
            }
            _ => self.spec.access.with_grantee(|to| Object::ForeignFolder(folder).grant(to, &[])),
        }
    }
}

/// Names the first folder on the way to `path` that this process may not enter, and the fix.
pub(super) fn way_through(path: &Path) -> String {
    let closed = path.ancestors().skip(1).filter(|parent| !may(parent, fs::Access::EXEC_OK)).last();
    let closed = closed.unwrap_or(path);
    let fix = remedy::chmod("a+x", closed);
    format!("this user may not enter {closed:?}. Choose a folder elsewhere, or {fix}")
}

fn may(path: &Path, access: fs::Access) -> bool {
    fs::accessat(CWD, path, access, AtFlags::EACCESS) != Err(Errno::ACCESS)
}
