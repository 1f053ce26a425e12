//! Opening a queue so that all processes of a namespace have the same one.
//!
//! The control segment records the queue's [`Home`]. A process that finds another database in its
//! folder, or none, gets an error: it is in a container without that volume, or the volume is lost.

use std::cell::RefCell;
use std::ffi::OsString;
use std::rc::Rc;

use super::Disk;
use super::database::Database;
use super::files::Files;
use super::import::import;
use crate::backend::data_folder::file_of;
use crate::backend::queue_control::{Control, Events, Found, Home, Wait};
use crate::name::Name;
use crate::os::folder::Folder;
use crate::{Error, Result};

/// Each takes seven descriptors.
const MOST_KEPT: usize = 16;

thread_local! {
    /// The queues that stay open between requests. The most recently used comes last.
    static KEPT: RefCell<Vec<Rc<OpenQueue>>> = const { RefCell::new(Vec::new()) };
}

pub struct OpenQueue {
    pub control: Rc<dyn Control>,
    pub database: Database,
    name: Name,
    disk: Rc<Disk>,
}

impl OpenQueue {
    /// Stops keeping it for other objects.
    pub fn discard(self: &Rc<Self>) {
        let _ = KEPT.try_with(|kept| kept.borrow_mut().retain(|it| !Rc::ptr_eq(it, self)));
    }
}

impl Disk {
    /// `None` when there is no such queue, unless it `creates` one.
    pub fn open(self: &Rc<Self>, name: &Name, creates: bool) -> Result<Option<Rc<OpenQueue>>> {
        let kept = KEPT.with_borrow_mut(|kept| {
            kept.retain(|it| it.control.is_current());
            let position =
                kept.iter().position(|it| Rc::ptr_eq(&it.disk, self) && it.name == *name);
            position.map(|position| kept.remove(position))
        });
        let Some(open) = kept.map_or_else(|| self.open_anew(name, creates), |it| Ok(Some(it)))?
        else {
            return Ok(None);
        };
        KEPT.with_borrow_mut(|kept| {
            kept.drain(..kept.len().saturating_sub(MOST_KEPT - 1));
            kept.push(open.clone());
        });
        Ok(Some(open))
    }

    fn open_anew(self: &Rc<Self>, name: &Name, creates: bool) -> Result<Option<Rc<OpenQueue>>> {
        while let Some(control) = self.control(name, creates)? {
            let mut found = match self.database(file_of(name), None)? {
                Some(database) if control.home() == Some(database.home) => Some(Ok(Some(database))),
                _ => None,
            };
            if found.is_none() {
                control.with_latch(Wait::Quietly, self.timeout, &mut || {
                    found = Some(self.settle(&*control, name, creates));
                })?;
            }
            if let Some(database) = found.transpose()? {
                let (name, disk) = (name.clone(), self.clone());
                return Ok(
                    database.map(|database| Rc::new(OpenQueue { control, database, name, disk }))
                );
            }
        }
        Ok(None)
    }

    /// Moves the jobs of an old queue in shared memory to disk first.
    fn control(&self, name: &Name, creates: bool) -> Result<Option<Rc<dyn Control>>> {
        loop {
            match self.controls.clone().find(name)? {
                Found::Control(control) => return Ok(Some(control)),
                // The database comes first, so that the old queue stays usable if there can be none.
                Found::Old(old) => {
                    if let Some(database) = self.database(file_of(name), Some(name))? {
                        old.move_to(database.home, &|jobs| import(&database, jobs))?;
                    }
                }
                Found::Nothing => {
                    if creates {
                        self.folder.open()?;
                    } else if !self.files(name)?.map_or(Ok(false), |files| files.exist())? {
                        return Ok(None);
                    }
                    self.controls.create(name)?;
                }
            }
        }
    }

    /// Under the latch: gives the queue a home, or holds this process to the one that it has.
    fn settle(
        &self,
        control: &dyn Control,
        name: &Name,
        creates: bool,
    ) -> Result<Option<Database>> {
        let home = control.home();
        let database = self.database(file_of(name), (creates && home.is_none()).then_some(name))?;
        let found = database.as_ref().map(|database| database.home);
        if let Some(home) = home.filter(|home| Some(*home) != found) {
            let was_moved = found.is_some_and(|found| found.queue == home.queue);
            let is_in_use = control.has_other_users()?;
            if is_in_use || !was_moved {
                return Err(self.not_at_home(control, name, home, is_in_use));
            }
        }
        control.set_home(found);
        Ok(database)
    }

    #[cold]
    fn not_at_home(
        &self,
        control: &dyn Control,
        name: &Name,
        home: Home,
        is_in_use: bool,
    ) -> Error {
        let (path, folder) = (self.folder.path(), self.folder.open_existing().unwrap_or_default());
        let forget = format!("delete {:?}", control.path());
        let share =
            "Mount the same volume in each container, and give each the same dir in its DSN";
        Error::backend(match folder.is_some_and(|folder| folder.id() | 1 == home.folder) {
            true => format!(
                "The file of the queue {name} in {path:?} was deleted or exchanged. Put it back, or \
                 {forget} to go on without it"
            ),
            false if is_in_use => format!(
                "The queue {name} is open in a process that has another folder than this one's \
                 {path:?}. {share}. If that folder is lost, {forget} to start afresh"
            ),
            false => format!(
                "The queue {name} was kept in a folder that is not this process's {path:?}, and no \
                 process has it open. If that volume is lost, {forget} to start afresh. Otherwise: \
                 {share}"
            ),
        })
    }

    fn files(&self, name: &Name) -> Result<Option<Files>> {
        Ok(self.folder.open_existing()?.map(|folder| self.files_in(folder, file_of(name))))
    }

    fn files_in(&self, folder: Folder, database: OsString) -> Files {
        Files { folder, database, timeout: self.timeout }
    }

    /// With a name, creates what is missing.
    pub fn database(&self, file: OsString, name: Option<&Name>) -> Result<Option<Database>> {
        let folder =
            if name.is_some() { Some(self.folder.open()?) } else { self.folder.open_existing()? };
        let Some(folder) = folder else { return Ok(None) };
        let workers = self.folder.workers(&folder, &self.controls)?;
        Database::open(self.files_in(folder, file), workers, name)
    }

    /// Opens no database, so it also removes one that is damaged or lost.
    pub fn destroy(&self, name: &Name) -> Result<()> {
        while let Some(control) = self.control(name, false)? {
            let mut outcome = None;
            control.with_latch(Wait::Interruptibly, self.timeout, &mut || {
                outcome = Some(self.remove(&*control, name));
            })?;
            if let Some(outcome) = outcome {
                control.notify(Events::ALL);
                return outcome;
            }
        }
        Ok(())
    }

    /// Under the latch.
    pub fn remove(&self, control: &dyn Control, name: &Name) -> Result<()> {
        control.set_home(None);
        self.files(name)?.map_or(Ok(()), |files| files.remove())?;
        control.retire()
    }
}
