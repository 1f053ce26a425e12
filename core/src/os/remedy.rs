//! The commands that permission errors give as their fix. Tests run them as printed.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::path::Path;

/// Something that a process was refused.
#[derive(Clone, Copy)]
pub enum Object<'a> {
    /// A folder with a mode that rsipc gives its own.
    Folder(&'a Path),
    /// Any other, such as `/tmp`. No advice may change its owner.
    ForeignFolder(&'a Path),
    File(&'a Path),
    Set {
        namespace: &'a str,
        id: i32,
    },
}

impl Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) | Self::ForeignFolder(path) => {
                write!(f, "the folder {}", path.display())
            }
            Self::File(path) => write!(f, "{path:?}"),
            Self::Set { namespace, .. } => write!(f, "a semaphore of {namespace}"),
        }
    }
}

/// Who is to have something.
#[derive(Clone, Copy)]
pub enum Grantee<'a> {
    User(&'a str),
    Group(&'a str),
}

impl Object<'_> {
    /// The start of a sentence. The commands in `first` run before the one that grants.
    pub fn grant(self, to: Grantee, first: &[String]) -> String {
        let run = |command: String| as_root(&[first, &[command]].concat().join(" && "));
        match (self, to) {
            (Self::Folder(path), Grantee::User(user)) => {
                run(format!("chown -R {} {}", quote(user), quote_path(path)))
            }
            (Self::Folder(path), Grantee::Group(group)) => run(format!(
                "chgrp -R {} {path} && chmod -R g+rwX {path} && chmod g+s {path}",
                quote(group),
                path = quote_path(path),
            )),
            (Self::File(path), Grantee::User(user)) => run(format!(
                "chown -h {} {path} && chmod u+rw {path}",
                quote(user),
                path = quote_path(path)
            )),
            (Self::File(path), Grantee::Group(group)) => run(format!(
                "chgrp -h {} {path} && chmod g+rw {path}",
                quote(group),
                path = quote_path(path)
            )),
            (Self::ForeignFolder(path), _) => {
                let own = path.join("rsipc");
                format!("{}, use the folder {own:?} in the DSN", run(make_folder(&own, to)))
            }
            (Self::Set { id, .. }, _) => run(format!("ipcrm -s {id}")),
        }
    }
}

pub fn as_root(command: &str) -> String {
    format!("as root, run `{command}`")
}

pub fn make_folder(path: &Path, to: Grantee) -> String {
    match to {
        Grantee::User(user) => format!("install -d -m 700 -o {} {}", quote(user), quote_path(path)),
        Grantee::Group(group) => {
            format!("install -d -m 2770 -g {} {}", quote(group), quote_path(path))
        }
    }
}

pub fn join_group(user: &str, group: &str) -> String {
    format!("usermod -aG {} {}", quote(group), quote(user))
}

pub fn chmod(mode: &str, path: &Path) -> String {
    as_root(&format!("chmod {mode} {}", quote_path(path)))
}

pub fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy()).into_owned()
}

pub fn quote(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).expect("paths and account names have no NUL")
}
