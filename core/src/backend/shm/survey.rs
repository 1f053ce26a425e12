//! Looking through a namespace's files, any of which may be unreadable.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use super::Shm;
use super::segment::{Format, Segment};
use crate::Result;
use crate::backend::file_name;
use crate::inventory::{Defect, SHARED_FILE, Unreadable};
use crate::inventory::{InspectQuery, Inspector};
use crate::name::Name;
use crate::os::folder::Folder;

pub struct Survey<'a> {
    pub shm: &'a Shm,
    /// As listed at the start.
    files: Vec<OsString>,
    pub unreadable: Vec<Unreadable>,
}

impl<'a> Survey<'a> {
    pub fn new(shm: &'a Shm) -> Result<Self> {
        let files =
            shm.dir.spec.open_existing()?.map_or(Ok(Vec::new()), |folder| folder.files())?;
        Ok(Self { shm, files, unreadable: Vec::new() })
    }

    /// Shows `report` each segment whose file has that suffix, with its name, in the order of the names.
    pub fn each<T>(
        &mut self,
        suffix: &'static str,
        format: &Format,
        report: impl Fn(Vec<u8>, Segment) -> Result<T>,
    ) -> Result<Vec<T>> {
        let named = |file: &OsString| Some((file_name::decode(file, suffix)?, file.clone()));
        let mut files: Vec<_> = self.files.iter().filter_map(named).collect();
        files.sort();
        let mut reports = Vec::new();
        for (name, file) in files {
            let look = |segment: Segment| segment.unless_faulted(|it| report(name.clone(), it));
            let outcome = Segment::open_as_found(&self.shm.dir, &file, format)
                .and_then(|found| found.map_or(Ok(None), look));
            reports.extend(self.note(suffix.trim_start_matches('.'), &name, &file, outcome)?);
        }
        Ok(reports)
    }

    /// Runs `look` on a file that serves many names.
    pub fn shared_file(&mut self, file: &str, look: impl FnOnce() -> Result<()>) -> Result<()> {
        self.note(SHARED_FILE, file.as_bytes(), file.as_ref(), look().map(Some)).map(drop)
    }

    fn note<T>(
        &mut self,
        kind: &'static str,
        name: &[u8],
        file: &OsStr,
        outcome: Result<Option<T>>,
    ) -> Result<Option<T>> {
        outcome.or_else(|error| {
            if error.defect() == Some(Defect::Elsewhere) {
                return Ok(None);
            }
            let path = self.shm.dir.spec.path.join(file).into_os_string().into_vec();
            self.unreadable.push(Unreadable::new(kind, name, path, error)?);
            Ok(None)
        })
    }
}

/// The unlink commits. Whoever has the file open notices, as after any deletion.
pub fn remove_damaged(shm: &Shm, kind: &str, name: &Name) -> Result<bool> {
    let Some(folder) = shm.dir.spec.open_existing()? else { return Ok(false) };
    let suffix = if kind == SHARED_FILE { String::new() } else { format!(".{kind}") };
    let file = file_name::encode(name, &suffix);
    // The kind is the caller's text, so only a file that the folder lists is opened.
    if !folder.files()?.contains(&file) {
        return Ok(false);
    }
    // Open from before the verdict, so that a sound successor cannot be taken for it.
    let Some((pinned, stat)) = folder.open(&file)? else { return Ok(false) };
    let path = folder.path_of(&file);
    let is_it = |found: &Unreadable| found.location == path.as_os_str().as_bytes();
    if !shm
        .inspect(&InspectQuery::listing_no_holds())?
        .unreadable
        .iter()
        .any(|found| is_it(found) && found.is_damaged())
    {
        return Ok(false);
    }
    let remove = |folder: &Folder| folder.remove(&file);
    Ok(shm.dir.while_in_place(pinned, &folder.file_ref(&file, &stat), remove)?.is_some())
}
