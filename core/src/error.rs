//! Every way an operation can fail. Each kind is one PHP exception class.

use std::fmt::{self, Display};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The argument of this name is out of range. The message continues "Argument ($name) …".
    Invalid(&'static str),
    /// The call makes no sense in the object's present state.
    Misuse,
    Timeout,
    Deadlock,
    /// The caller counted on a hold that has ended.
    Lost,
    Full,
    Unsupported,
    /// A sum does not fit its type.
    Overflow,
    /// A stored value is not of the type that the operation works on.
    WrongType,
    /// An awaited job failed for good.
    JobFailed,
    /// An awaited job, or its result, is not known.
    Missing,
    /// Unreachable, not permitted, damaged or of an unknown format.
    Backend {
        may_have_run: bool,
    },
    /// The host has an exception of its own on the way, which this must not replace.
    Interrupted,
}

/// Boxed, so that a `Result` on a fast path fits in registers.
#[derive(Clone, Debug)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new((kind, message.into())))
    }

    #[cold]
    pub fn invalid(argument: &'static str, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid(argument), message)
    }

    #[cold]
    pub fn backend(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Backend { may_have_run: false }, message)
    }

    #[cold]
    pub fn unsupported(scheme: &str, feature: &str, able: &str) -> Self {
        Self::new(ErrorKind::Unsupported, format!("{scheme}:// has no {feature}: use {able}"))
    }

    #[cold]
    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "Interrupted")
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    pub fn may_have_run(&self) -> bool {
        self.kind() == ErrorKind::Backend { may_have_run: true }
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// Turns a failed system call into "Cannot {action}: {cause}".
pub(crate) trait Cannot<T> {
    fn cannot(self, action: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: Display> Cannot<T> for std::result::Result<T, E> {
    fn cannot(self, action: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|cause| Error::backend(format!("Cannot {}: {cause}", action())))
    }
}
