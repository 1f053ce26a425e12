//! The queues of `local://`: one SQLite database for each. docs/formats/sqlite.md has the format.
//!
//! | Module | Has |
//! |---|---|
//! | [`queue`], [`lease`], [`watch`] | The queue traits |
//! | [`handle`], [`home`] | The way to the database: the latch, retries, and one folder for all processes |
//! | [`jobs`], [`upkeep`], [`report`], [`import`] | What happens inside a transaction |
//! | [`transaction`], [`rows`] | The tables, and the counts that follow them |
//! | [`database`], [`space`], [`files`], [`folder`] | The connection, its room on the disk, and its files |
//! | [`workers`] | Which running jobs still have a worker |

mod database;
mod failure;
mod files;
mod folder;
mod handle;
mod home;
mod import;
mod jobs;
mod lease;
mod queue;
mod report;
mod rows;
mod space;
mod survey;
mod transaction;
mod upkeep;
mod watch;
mod workers;

use std::rc::Rc;
use std::time::Duration;

use self::folder::DataFolder;
use self::handle::DiskQueue;
use super::Providers;
use super::queue_control::ControlProvider;
use crate::Result;
use crate::capability::Capabilities;
use crate::dsn::Dsn;
use crate::inventory::Inspector;
use crate::queue::{QueueOptions, QueueProvider, RawQueue};

pub const CAPABILITIES: Capabilities = Capabilities::OF_QUEUES;

/// Longer than in shared memory, since the writer ahead may be waiting for a busy disk.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Disk {
    folder: DataFolder,
    controls: Rc<dyn ControlProvider>,
    /// Of the rest of the namespace.
    inspector: Rc<dyn Inspector>,
    namespace: String,
    timeout: Duration,
    /// Whether a push waits for the disk.
    syncs: bool,
}

/// The namespace that `open_memory` gives, but with its queues on disk.
pub fn with_queues_on_disk(
    dsn: &mut Dsn,
    open_memory: impl FnOnce(&mut Dsn) -> Result<(Providers, Rc<dyn ControlProvider>)>,
) -> Result<Providers> {
    let timeout = dsn.peek_timeout()?.unwrap_or(DEFAULT_TIMEOUT);
    let (memory, controls) = open_memory(dsn)?;
    let folder = DataFolder::take_from(dsn, controls.access())?;
    let syncs = dsn.take_as("sync", "full or normal", |it: String| match &*it.to_lowercase() {
        "full" => Some(true),
        "normal" => Some(false),
        _ => None,
    })?;
    let disk = Rc::new(Disk {
        namespace: format!("{}\0{}", controls.namespace(), folder.path().display()),
        inspector: memory.inspector.clone(),
        syncs: syncs.unwrap_or(true),
        folder,
        controls,
        timeout,
    });
    Ok(Providers { queues: Some(disk.clone()), inspector: Rc::new(disk), ..memory })
}

impl QueueProvider for Disk {
    fn raw_queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn RawQueue>> {
        let spec = options.address.clone();
        Ok(Rc::new(DiskQueue::new(self, spec)))
    }
}
