//! SQLite's errors, in a user's terms.

use std::path::Path;

use rusqlite::{ErrorCode, ffi};

use crate::error::Defect;
use crate::{Error, ErrorKind};

pub type Outcome<T> = std::result::Result<T, Failure>;

pub enum Failure {
    Sqlite(rusqlite::Error),
    DiskFull,
    Other(Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| error.extended_code.get()) {
            Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_SHMSIZE) => Self::DiskFull,
            _ => Self::Sqlite(error),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Failure {
    #[cold]
    pub fn about(self, path: &Path) -> Error {
        let error = match self {
            Self::Other(error) => return error,
            Self::Sqlite(error) => error,
            Self::DiskFull => {
                let message = format!(
                    "The disk that holds {path:?} is full. Nothing was changed. Free some space, run \
                     more workers, or forget failed jobs"
                );
                return Error::new(ErrorKind::Full, message);
            }
        };
        use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase, Unknown};
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed) => Error::new(
                ErrorKind::Timeout,
                format!("Timed out behind a program that has locked {path:?}. Nothing was changed"),
            ),
            // The last three are tables or rows that are not as this code leaves them.
            Some(DatabaseCorrupt | NotADatabase | ConstraintViolation | Unknown) | None => {
                damaged(path, &error.to_string())
            }
            Some(_) => Error::backend(format!("Cannot use {path:?}: {error}")),
        }
    }
}

pub fn damaged(path: &Path, symptom: &str) -> Error {
    Error::backend(format!(
        "The queue's file {path:?} is damaged: {symptom}. It was left as it is. Restore it from a \
         backup, or start afresh with `rsipc destroy`"
    ))
    .with_defect(Defect::Damaged)
}
