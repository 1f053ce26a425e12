//! What a queue on disk takes from shared memory: a latch, wake-ups, and the claim to its name.
//!
//! `shm` implements these traits, `sqlite` uses them, and the factory joins the two as `local://`.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use super::roster::Roster;
use crate::Result;
use crate::name::Name;
use crate::os::access::Access;
use crate::os::clock::Moment;
use crate::os::mapping::View;
use crate::os::shared::{Word32, Word64};
use crate::queue::{JobId, JobStatus};

pub trait ControlProvider {
    fn access(&self) -> Access;

    /// The folder in shared memory, as text.
    fn namespace(&self) -> &str;

    fn roster(&self) -> &Roster;

    /// Fails when the name is that of a queue in shared memory, unless that has format version 1.
    fn find(self: Rc<Self>, name: &Name) -> Result<Found>;

    /// Afterwards, `find` the name again: another process may have been first.
    fn create(&self, name: &Name) -> Result<()>;

    /// For an [`OldDelivery`].
    fn is_old_worker_alive(&self, queue: &Name, worker: u32) -> Result<bool>;

    /// For [`Events::jobs`] in any queue.
    fn listen_to_all(&self) -> Result<Box<dyn Listener>>;

    /// For the [`super::idle::IdlePace`] of a worker that waits for these queues.
    fn peer_word(&self, queues: &[&Name]) -> Result<View<Word32>>;
}

pub enum Found {
    Nothing,
    Control(Rc<dyn Control>),
    Old(Box<dyn OldQueue>),
}

/// One queue's state in shared memory. No job depends on it, so it may vanish at any moment.
pub trait Control {
    fn path(&self) -> &Path;

    /// False after a fork, and once it was retired or deleted.
    fn is_current(&self) -> bool;

    /// Runs `write` while no other process does. Skips it if this stops being current.
    fn with_latch(&self, wait: Wait, timeout: Duration, write: &mut dyn FnMut()) -> Result<()>;

    fn home(&self) -> Option<Home>;

    /// Under the latch.
    fn set_home(&self, home: Option<Home>);

    fn has_other_users(&self) -> Result<bool>;

    fn notify(&self, events: Events);

    /// For the end of one job, or else for a job to take.
    fn listen(self: Rc<Self>, end_of: Option<&JobId>) -> Box<dyn Listener>;

    /// For the idle workers' [`super::idle::Promise`].
    fn watched_until(&self) -> &Word64;

    /// True for one caller in each `interval`.
    fn claim_turn(&self, interval: Duration) -> bool;

    /// Group commit: returns once a `sync` that began after this call has ended, in any process. One
    /// that gives false has served only its caller.
    fn share_sync(&self, sync: &dyn Fn() -> Result<bool>) -> Result<()>;

    fn retire(&self) -> Result<()>;
}

/// How to wait behind a writer that is stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Interruptibly,
    /// Runs none of the user's code.
    Quietly,
}

/// Where the processes of a namespace keep a queue. Neither number is 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Home {
    /// Drawn when the queue was created, and stored in it.
    pub queue: u64,
    /// From the folder's device and inode.
    pub folder: u64,
}

/// What a transaction has to tell sleepers.
#[derive(Clone, Copy, Default)]
pub struct Events {
    /// How many workers to wake.
    pub jobs: u32,
    /// A bit for each [`Self::slot_of`] in which a job has ended.
    pub ends: u64,
}

impl Events {
    pub const ALL: Self = Self { jobs: u32::MAX, ends: u64::MAX };

    pub fn slot_of(id: &[u8]) -> usize {
        (xxhash_rust::xxh3::xxh3_64(id) % u64::from(u64::BITS)) as usize
    }
}

pub trait Listener {
    /// Returns at once if the event has come since this was made.
    fn sleep(&self, peers: Option<&Word32>, at_most: Duration);

    fn was_notified(&self) -> bool;
}

/// A queue in shared memory, in format version 1.
pub trait OldQueue {
    /// Closes it to its users, calls `import`, and then puts a [`Control`] in its place. After a kill
    /// `import` is called again, with the same [`OldJobs::identity`].
    fn move_to(&self, home: Home, import: &dyn Fn(&dyn OldJobs) -> Result<()>) -> Result<()>;
}

pub trait OldJobs {
    fn identity(&self) -> u64;

    /// Each state's jobs come in their order.
    fn visit(&self, visit: &mut dyn FnMut(OldJob) -> Result<()>) -> Result<()>;
}

pub struct OldJob {
    pub id: JobId,
    pub status: JobStatus,
    /// Empty once it is done.
    pub payload: Vec<u8>,
    pub max_attempts: Option<u32>,
    pub losses: u32,
    pub keep: Option<Duration>,
    /// In Unix microseconds: its ready time, when it failed, or until when it is kept.
    pub time: i64,
    /// Of a running job, unless its worker has given up.
    pub delivery: Option<OldDelivery>,
}

pub struct OldDelivery {
    pub worker: u32,
    pub stalls_at: Option<Moment>,
}
