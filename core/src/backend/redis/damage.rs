//! Reporting keys that cannot be read, so that they do not hide the rest.

use crate::Result;
use crate::inventory::Unreadable;

/// Keeps the error of keys that cannot be read for the report. Any other concerns the whole server.
pub fn unless_damaged<T>(
    outcome: Result<T>,
    (kind, name, stem): (&'static str, &[u8], &[u8]),
    unreadable: &mut Vec<Unreadable>,
) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.defect().is_some() => {
            unreadable.push(Unreadable::new(kind, name, [stem, b"*"].concat(), error)?);
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
