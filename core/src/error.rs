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

/// What is wrong with stored data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    Damaged,
    /// In the format of a later release, which can still use it.
    Newer,
    /// A queue that is sound, but is on disk and was looked for in memory, or the reverse.
    Elsewhere,
}

impl Defect {
    /// For a format version that this build cannot open.
    pub fn of_version<T: Ord>(found: T, known: T) -> Self {
        if found > known { Self::Newer } else { Self::Damaged }
    }
}

/// Boxed, so that a `Result` on a fast path fits in registers.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    defect: Option<Defect>,
    is_transient: bool,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), defect: None, is_transient: false }))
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

    /// Blames the stored data, and not the way to it.
    #[cold]
    pub fn with_defect(mut self, defect: Defect) -> Self {
        self.0.defect = Some(defect);
        self
    }

    pub fn defect(&self) -> Option<Defect> {
        self.0.defect
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    #[cold]
    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    /// Marks an outage that may end by itself, such as a restart, as opposed to a refusal.
    pub fn transient(mut self) -> Self {
        self.0.is_transient = true;
        self
    }

    /// Whether the same call may succeed later, with nothing set right by anyone.
    pub fn is_transient(&self) -> bool {
        self.0.is_transient || self.kind() == ErrorKind::Timeout
    }

    /// For the failure of a step that follows one which took effect, or may have.
    #[cold]
    pub fn after_a_change(self) -> Self {
        match self.kind() {
            ErrorKind::Backend { .. } => self.with_kind(ErrorKind::Backend { may_have_run: true }),
            _ => self,
        }
    }

    pub fn may_have_run(&self) -> bool {
        self.kind() == ErrorKind::Backend { may_have_run: true }
    }

    pub fn message(&self) -> &str {
        &self.0.message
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
