//! The queues on disk, for operators.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;

use super::Disk;
use super::handle::{DiskQueue, Write};
use crate::Result;
use crate::backend::data_folder::{SUFFIX, file_of};
use crate::backend::file_name;
use crate::error::Defect;
use crate::inventory::{InspectQuery, Inspector, Inventory, QueueReport, SHARED_FILE, Unreadable};
use crate::name::Name;
use crate::queue::QueueSpec;

const KIND: &str = "queue";

impl Inspector for Rc<Disk> {
    /// It lists the queues in shared memory too, among them those that will move to disk.
    fn inspect(&self, query: &InspectQuery) -> Result<Inventory> {
        let mut inventory = self.inspector.inspect(query)?;
        let opened = self.folder.open_existing().and_then(|folder| {
            inventory.storage.push(self.folder.usage(folder.as_ref())?);
            Ok(folder)
        });
        let folder = opened.or_else(|error| {
            // Only the queues are out of reach.
            let path = self.folder.path().as_os_str().as_encoded_bytes();
            inventory.unreadable.push(Unreadable::new(SHARED_FILE, b"queues", path, error)?);
            Ok(None)
        });
        let Some(folder) = folder? else { return Ok(inventory) };
        for file in folder.files()? {
            let Some(shown) = file_name::decode(&file, SUFFIX) else { continue };
            // To open it would move those jobs.
            if inventory.queues.iter().any(|queue| queue.name == shown) {
                continue;
            }
            match report(self, &shown, &file) {
                Ok(report) => inventory.queues.extend(report),
                Err(error) => {
                    let path = folder.path_of(&file).into_os_string().into_vec();
                    inventory.unreadable.push(Unreadable::new(KIND, &shown, path, error)?);
                }
            }
        }
        Ok(inventory)
    }

    fn location(&self) -> Option<String> {
        Some(format!("{} and {}", self.controls.namespace(), self.folder.path().display()))
    }

    fn remove_damaged(&self, kind: &str, name: &Name) -> Result<bool> {
        if self.inspector.remove_damaged(kind, name)? {
            return Ok(true);
        }
        let is_damaged = kind == KIND
            && report(self, name.as_bytes(), &file_of(name))
                .is_err_and(|error| error.defect() == Some(Defect::Damaged));
        if is_damaged { self.destroy(name).map(|()| true) } else { Ok(false) }
    }
}

fn report(disk: &Rc<Disk>, shown: &[u8], file: &OsString) -> Result<Option<QueueReport>> {
    // A long name is whole only in the database.
    let name = match Name::new(shown).ok().filter(|name| file_of(name) == *file) {
        None => disk.database(file.clone(), None)?.map(|database| database.name.clone()),
        name => name,
    };
    let Some(name) = name.filter(|name| file_of(name) == *file) else { return Ok(None) };
    let queue = DiskQueue::new(disk.clone(), QueueSpec { name, size: None });
    // Forgetting the jobs that are no longer kept can take long, so it is done only where they would
    // make the queue look nearly full.
    let limit = queue.snapshot(|it| Ok(it.queue.size_limit))?.filter(|&limit| limit > 0);
    let purges_above = limit.map_or(i64::MAX, |limit| limit / 4 * 3);
    let stats = queue.read_after(Write { purges_above, ..Write::PLAIN }, |it| it.stats())?;
    let name = queue.spec.name.as_bytes();
    Ok(Some(QueueReport {
        workers: disk.controls.roster().count(name),
        is_durable: disk.folder.outlasts_a_reboot(),
        ..QueueReport::of_stats(name.to_vec(), stats.unwrap_or_default())
    }))
}
