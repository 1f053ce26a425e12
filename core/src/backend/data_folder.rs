//! Where a namespace keeps its queues on disk, and the names of their files.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::file_name;
use crate::dsn::Dsn;
use crate::name::Name;

/// All may create folders in it, and only their owners may remove them.
pub const ROOT: &str = "/var/lib/rsipc";
pub const SUFFIX: &str = ".sqlite";
/// The longest that is appended to a database's name.
const COMPANION: &str = "-journal";

/// Different namespaces give different folders.
pub fn default_for(dsn: &Dsn) -> PathBuf {
    let path: PathBuf = Path::new(&dsn.path).components().collect();
    let mut name = [dsn.authority.as_bytes(), path.as_os_str().as_encoded_bytes()].concat();
    if name.len() > Name::MAX {
        name = xxhash_rust::xxh3::xxh3_128(&name).to_string().into_bytes();
    }
    let Ok(name) = Name::new(&name) else { return Path::new(ROOT).join("default") };
    let mut folder = file_name::encode(&name, "").into_vec();
    if folder == b"default" || folder.starts_with(b".") {
        folder.splice(..1, percent_encoding::percent_encode_byte(folder[0]).bytes());
    }
    Path::new(ROOT).join(OsString::from_vec(folder))
}

pub fn file_of(queue: &Name) -> OsString {
    let mut file = file_name::encode(queue, &[SUFFIX, COMPANION].concat()).into_vec();
    file.truncate(file.len() - COMPANION.len());
    OsString::from_vec(file)
}
