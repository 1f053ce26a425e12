//! The shared memory of a queue that is on disk: see [`Control`].
//!
//! Its segment has the file name that a queue in shared memory would have, so a name is in one place
//! only: the first to link the file wins.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::Shm;
use super::old_queue::{self, Version1};
use super::queue::SUFFIX;
use super::segment::{
    BODY, EVENTS, EventCount, Format, ON_DISK, Segment, Upgrade, WaitKey, elsewhere, latch,
};
use super::survey::Survey;
use crate::backend::queue_control::{
    Control, ControlProvider, Events, Found, Home, Listener, Wait,
};
use crate::backend::roster::Roster;
use crate::backend::{data_folder, file_name};
use crate::name::Name;
use crate::os::access::Access;
use crate::os::clock::Moment;
use crate::os::deadline::Deadline;
use crate::os::mapping::View;
use crate::os::shared::{Word32, Word64, shared_struct};
use crate::queue::JobId;
use crate::runtime::wait::{WaitMode, until};
use crate::{Error, Result};

/// Its copy is [`old_queue`]'s, which needs the database.
pub const UPGRADE: Upgrade =
    Upgrade::by(
        |_| Err(Error::backend("An earlier rsipc has just created this queue").transient()),
    );
const FORMAT: Format = Format { content: *b"queue   ", version: ON_DISK, upgrade: Some(UPGRADE) };
const LENGTH: usize = BODY + size_of::<State>();

const EVENTS_FILE: &str = "disk.events";
const EVENTS_FORMAT: Format = Format { content: EVENTS, version: 1, upgrade: None };

/// How long to wait for the latch before signal handlers and fibers may run.
const UNINTERRUPTED_WAIT: Duration = Duration::from_millis(20);
/// How long to wait for another process's sync. It may be dead, and one more sync does no harm.
const LONGEST_SHARED_SYNC: Duration = Duration::from_millis(50);

shared_struct! {
    struct State: 320 bytes {
        /// [`Home::queue`], or 0 for no home. Stored last, and cleared first.
        queue: Word64,
        folder: Word64,
        /// When the next [`Control::claim_turn`] succeeds.
        next_turn: Word64,
        syncs_begun: Word64,
        /// The highest number among the syncs that have ended.
        syncs_ended: Word64,
        latch: latch::Latch,
        synced: EventCount,
        job: EventCount,
        unused: EventCount,
        ends: [EventCount; 64],
        watched_until: Word64,
    }
}

impl State {
    fn set_home(&self, home: Option<Home>) {
        self.queue.store(0, SeqCst);
        if let Some(home) = home {
            self.folder.store(home.folder, SeqCst);
            self.queue.store(home.queue, SeqCst);
        }
    }
}

/// The event of all queues, for those who wait for several, or for one that does not exist yet.
pub struct AnyJob {
    event: View<EventCount>,
    segment: Segment,
}

pub type OpenAnyJob = RefCell<Option<Rc<AnyJob>>>;

impl Shm {
    /// After a reboot, a queue on disk has no segment that claims its name.
    pub(super) fn refuse_queue_on_disk(&self, name: &Name) -> Result<()> {
        let path = self.data_folder.join(data_folder::file_of(name));
        let is_on_disk = self.dir.spec.in_memory().is_none() && path.exists();
        if is_on_disk { Err(elsewhere(&path, true)) } else { Ok(()) }
    }

    fn any_job(&self) -> Result<Rc<AnyJob>> {
        let open = self.any_job_on_disk.borrow().clone();
        if let Some(open) = open.filter(|it| it.segment.is_current(Moment::roughly())) {
            return Ok(open);
        }
        let length = BODY + size_of::<EventCount>();
        let segment =
            Segment::open(&self.dir, EVENTS_FILE.as_ref(), &EVENTS_FORMAT, length, |_| {})?;
        let open = AnyJob { event: segment.view(BODY)?, segment: segment.without_liveness() };
        Ok(self.any_job_on_disk.borrow_mut().insert(Rc::new(open)).clone())
    }
}

impl ControlProvider for Shm {
    fn access(&self) -> Access {
        self.dir.spec.access
    }

    fn namespace(&self) -> &str {
        &self.namespace
    }

    fn roster(&self) -> &Roster {
        &self.roster
    }

    fn find(self: Rc<Self>, name: &Name) -> Result<Found> {
        let file = file_name::encode(name, SUFFIX);
        Ok(match Segment::open_as_found(&self.dir, &file, &FORMAT)? {
            None => Found::Nothing,
            Some(segment) if segment.is_version_1() => {
                Found::Old(Box::new(Version1 { segment, name: name.clone() }))
            }
            Some(segment) => Found::Control(Rc::new(ShmControl {
                state: segment.view(BODY)?,
                segment,
                shm: self,
            })),
        })
    }

    fn create(&self, name: &Name) -> Result<()> {
        let file = file_name::encode(name, SUFFIX);
        Segment::open(&self.dir, &file, &FORMAT, LENGTH, |_| {}).map(drop)
    }

    fn is_old_worker_alive(&self, queue: &Name, worker: u32) -> Result<bool> {
        old_queue::is_worker_alive(&self.dir, queue, worker)
    }

    fn listen_to_all(&self) -> Result<Box<dyn Listener>> {
        let any = self.any_job()?;
        Ok(listen(any, |any| &any.event))
    }

    fn peer_word(&self, queues: &[&Name]) -> Result<View<Word32>> {
        self.peer_words.of(&self.dir, queues)
    }
}

/// To take the place of a queue of version 1.
pub fn draft(old: &Segment, home: Home) -> Result<Segment> {
    let draft = old.draft(&FORMAT, LENGTH, LENGTH, |_| {})?;
    draft.view::<State>(BODY)?.set_home(Some(home));
    Ok(draft)
}

pub fn report(survey: &mut Survey) -> Result<()> {
    let dir = &survey.shm.dir;
    let open = || Segment::open_existing(dir, EVENTS_FILE.as_ref(), &EVENTS_FORMAT).map(drop);
    survey.shared_file(EVENTS_FILE, open)
}

struct ShmControl {
    state: View<State>,
    segment: Segment,
    shm: Rc<Shm>,
}

impl Control for ShmControl {
    fn path(&self) -> &Path {
        self.segment.path()
    }

    fn is_current(&self) -> bool {
        self.segment.is_current(Moment::roughly())
    }

    fn with_latch(&self, wait: Wait, timeout: Duration, write: &mut dyn FnMut()) -> Result<()> {
        let (latch, segment) = (&self.state.latch, &self.segment);
        let slice = if wait == Wait::Quietly { timeout } else { timeout.min(UNINTERRUPTED_WAIT) };
        let attempt = |_| match self.is_current() {
            true => Ok(latch.lock_quietly(segment, slice)?.map(Some)),
            false => Ok(Some(None)),
        };
        let guard = match wait {
            Wait::Quietly => attempt(WaitMode::Block)?,
            Wait::Interruptibly => until(Deadline::after(Some(timeout)), attempt, |_| Ok(()))?,
        };
        let guard = guard.ok_or_else(|| latch::timed_out(segment))?;
        // SQLite undoes what a dead holder left.
        if guard.is_some() && self.is_current() {
            write();
        }
        Ok(())
    }

    fn home(&self) -> Option<Home> {
        let queue = self.state.queue.load(SeqCst);
        (queue != 0).then(|| Home { queue, folder: self.state.folder.load(SeqCst) })
    }

    fn set_home(&self, home: Option<Home>) {
        self.state.set_home(home);
    }

    fn has_other_users(&self) -> Result<bool> {
        self.segment.has_other_users()
    }

    fn notify(&self, events: Events) {
        let notify_all = |event: &EventCount| {
            if event.has_waiters() {
                event.notify_all();
            }
        };
        match events.jobs {
            0 => {}
            1 if self.state.job.has_waiters() => self.state.job.notify_one(),
            _ => notify_all(&self.state.job),
        }
        // The jobs are in the queue, so this must not fail. Sleepers soon look anyway.
        if events.jobs > 0
            && let Ok(any) = self.shm.any_job()
        {
            notify_all(&any.event);
        }
        let ends = self.state.ends.iter().enumerate();
        ends.filter(|(slot, _)| events.ends >> slot & 1 != 0).for_each(|(_, end)| notify_all(end));
    }

    fn listen(self: Rc<Self>, end_of: Option<&JobId>) -> Box<dyn Listener> {
        let slot = end_of.map(|id| Events::slot_of(id.as_bytes()));
        listen(self, move |it| slot.map_or(&it.state.job, |slot| &it.state.ends[slot]))
    }

    fn watched_until(&self) -> &Word64 {
        &self.state.watched_until
    }

    fn claim_turn(&self, interval: Duration) -> bool {
        let (now, next) = (Moment::now(), self.state.next_turn.load(SeqCst));
        let then = (now + interval).0;
        // A time too far ahead is damage.
        !(now.0..=then).contains(&next) && self.state.next_turn.cas(next, then)
    }

    fn share_sync(&self, sync: &dyn Fn() -> Result<bool>) -> Result<()> {
        let State { syncs_begun, syncs_ended, synced, .. } = &*self.state;
        let too_early = syncs_begun.load(SeqCst);
        let deadline = Deadline::after(Some(LONGEST_SHARED_SYNC));
        let number = loop {
            let (ended, begun) = (syncs_ended.load(SeqCst), syncs_begun.load(SeqCst));
            if (too_early.saturating_add(1)..=begun).contains(&ended) {
                return Ok(());
            }
            let next = begun.wrapping_add(1);
            if ended >= begun || deadline.has_passed() {
                if syncs_begun.cas(begun, next) {
                    break next;
                }
                continue;
            }
            let key = synced.prepare_wait();
            if syncs_ended.load(SeqCst) == ended {
                synced.wait(key, deadline.remaining().unwrap_or_default());
            }
        };
        if sync()? {
            syncs_ended.fetch_max(number);
            synced.notify_all();
        }
        Ok(())
    }

    fn retire(&self) -> Result<()> {
        self.segment.retire().map(drop)
    }
}

/// An event count, with what keeps it mapped.
struct Listening<T, F> {
    owner: Rc<T>,
    event: F,
    key: WaitKey,
}

fn listen<T: 'static>(
    owner: Rc<T>,
    event: impl Fn(&T) -> &EventCount + 'static,
) -> Box<dyn Listener> {
    Box::new(Listening { key: event(&owner).prepare_wait(), owner, event })
}

impl<T, F: Fn(&T) -> &EventCount> Listener for Listening<T, F> {
    fn sleep(&self, peers: Option<&Word32>, at_most: Duration) {
        (self.event)(&self.owner).wait_beside(peers, self.key, at_most);
    }

    fn was_notified(&self) -> bool {
        (self.event)(&self.owner).prepare_wait() != self.key
    }
}
