//! Keeping a lock to one holder when its segment is deleted, as systemd's `RemoveIPC` does.
//!
//! The algorithm is that of hazard pointers, with [`Markers`] to show them to other processes.
//!
//! - A process that takes locks in the segment sets the marker `OPEN`, which says "I may hold anything".
//! - Before an acquire, it publishes the name in a [`Hazard`], which is a store to its own memory.
//!   After the acquire it validates that the segment has not been found deleted.
//! - A watcher thread looks at the file twice a second, since PHP may not call again for hours. When
//!   it is gone, the thread flags that, sets a marker for each published name, and drops `OPEN`.
//! - A process in a later segment takes no name while an earlier one has `OPEN` or that name's marker.
//!   Once no earlier marker is left none can appear, and it stops looking.
//!
//! So a process that holds nothing delays newcomers by half a second, a holder keeps them from its
//! names alone, and a killed process keeps them from nothing.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::segment::{CHECK_INTERVAL, LivenessLock, Segment};
use crate::Result;
use crate::os::clock::{self, Moment};
use crate::os::folder::{DirSpec, FileRef};
use crate::os::fork::ProcessLocal;
use crate::os::markers::{Marker, Markers};
use crate::os::thread;
use crate::runtime::host::host;
use crate::runtime::wait;
use crate::sync::{Holder, LockKind, LockSpec};

/// The marker of a process that has not yet found its segment deleted.
const OPEN: u64 = 0;
/// The marker of one that has, and still holds some name.
const DRAINING: u64 = 1;

/// How long a first attempt waits for earlier processes to notice, so that it is not refused.
const GRACE: Duration = CHECK_INTERVAL.saturating_mul(2);
/// After a deletion: how often holds are checked for expiry, and markers for their end.
const POLL: Duration = Duration::from_millis(20);
const FOREVER: u64 = u64::MAX;

/// One process's part in the protocol, for one segment. It costs nothing until it is first needed.
#[derive(Default)]
pub struct Handover(OnceCell<Rc<Participant>>);

impl Handover {
    /// Does at once what the watcher would do within half a second.
    #[cold]
    pub fn check_now(&self) {
        self.0.get().inspect(|participant| participant.check_now());
    }

    #[inline(always)]
    fn participant(&self, segment: &Segment) -> Result<&Rc<Participant>> {
        match self.0.get() {
            Some(participant) => Ok(participant),
            None => Participant::join(segment).map(|joined| self.0.get_or_init(|| joined)),
        }
    }
}

struct Participant {
    watched: Arc<Watched>,
    /// Others in a deleted segment must not take a holder for dead because it has moved on.
    _liveness: Rc<LivenessLock>,
    /// False when the watcher thread could not be started.
    is_watched: bool,
    has_predecessors: Cell<bool>,
    has_logged: Cell<bool>,
    idle_slots: RefCell<Vec<Arc<Slot>>>,
}

/// What the watcher thread shares.
struct Watched {
    file: FileRef,
    markers: Arc<Markers>,
    is_deleted: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    slots: Vec<Arc<Slot>>,
    markers: BTreeMap<u64, Marker>,
}

#[derive(Default)]
struct Slot {
    name: AtomicU64,
    /// The moment until which the name may be held: 0 when it is not, or `FOREVER`.
    until: AtomicU64,
    /// A copy of the segment's flag, which the fast path can read without following two pointers.
    is_deleted: AtomicBool,
}

/// One thread watches for all of a process's threads, and ends when nothing is left to watch.
#[derive(Default)]
struct Watcher {
    watched: Vec<Weak<Watched>>,
    is_running: bool,
}

static WATCHER: ProcessLocal<Watcher> = ProcessLocal::new();

impl Participant {
    #[cold]
    fn join(segment: &Segment) -> Result<Rc<Self>> {
        let file = segment.file_ref().clone();
        let markers = match file.is_in_memory() {
            true => Markers::unshared(file.folder())?,
            false => Markers::above(file.folder())?,
        };
        let open = BTreeMap::from([(OPEN, markers.set(OPEN, file.inode())?)]);
        let state = Mutex::new(State { slots: Vec::new(), markers: open });
        let watched = Arc::new(Watched { file, markers, is_deleted: false.into(), state });
        // A deletion before the marker was set is one that newcomers may have missed.
        if watched.check() == Progress::InPlace {
            wait::poll_until(GRACE, || Ok((!watched.is_set_elsewhere(OPEN)?).then_some(())))?;
        }
        let is_watched = watched.file.is_in_memory() || {
            let mut watcher = WATCHER.lock();
            watcher.watched.push(Arc::downgrade(&watched));
            // Without the thread it is as safe, but newcomers wait until this process calls again.
            watcher.is_running = watcher.is_running || thread::spawn("rsipc-watch", watch).is_ok();
            watcher.is_running
        };
        Ok(Rc::new(Self {
            watched,
            _liveness: segment.liveness_lock().clone(),
            is_watched,
            has_predecessors: Cell::new(true),
            has_logged: Cell::new(false),
            idle_slots: RefCell::default(),
        }))
    }

    #[cold]
    fn check_now(&self) {
        // A forked child may have inherited the mutex locked.
        if self.watched.markers.is_mine() {
            self.watched.check();
        }
    }

    /// Whether a process may still hold the name in a segment that was deleted.
    #[cold]
    fn is_held_earlier(&self, name: u64) -> Result<bool> {
        // To a deleted segment, the markers of its successor would look like earlier ones.
        if self.watched.check() != Progress::InPlace {
            return Ok(false);
        }
        // In this order, because a process sets the later ones before it drops `OPEN`.
        if self.watched.is_set_elsewhere(OPEN)? {
            return Ok(true);
        }
        self.has_predecessors.set(self.watched.is_set_elsewhere(DRAINING)?);
        Ok(self.has_predecessors.get() && self.watched.is_set_elsewhere(name)?)
    }

    #[cold]
    fn log_delay(&self) {
        if !self.has_logged.replace(true) {
            host().log(&format!(
                "a lock in {:?} counts as taken, because a process that used a deleted file of that \
                 name holds it or is stopped. If systemd deleted the file at a logout, set \
                 RemoveIPC=no in logind.conf",
                self.watched.file.path()
            ));
        }
    }

    fn take_slot(&self) -> Arc<Slot> {
        self.idle_slots.borrow_mut().pop().unwrap_or_else(|| {
            let slot = Arc::<Slot>::default();
            self.watched.state().slots.push(slot.clone());
            slot
        })
    }
}

#[derive(PartialEq, Eq)]
enum Progress {
    InPlace,
    Draining,
    Drained,
}

fn watch() {
    let mut pause = CHECK_INTERVAL;
    loop {
        std::thread::sleep(pause);
        pause = CHECK_INTERVAL;
        // A copy, so that a slow file system holds up no thread that joins.
        let all = WATCHER.lock().watched.clone();
        for one in all {
            match one.upgrade().map(|watched| watched.check()) {
                Some(Progress::InPlace) => {}
                Some(Progress::Draining) => pause = POLL,
                Some(Progress::Drained) | None => {
                    WATCHER.lock().watched.retain(|it| !it.ptr_eq(&one))
                }
            }
        }
        let mut watcher = WATCHER.lock();
        if watcher.watched.is_empty() {
            watcher.is_running = false;
            return;
        }
    }
}

impl Watched {
    /// After a deletion, narrows this process's markers to the names that it still holds.
    fn check(&self) -> Progress {
        if !self.is_deleted.load(SeqCst) && self.file.is_in_place() {
            return Progress::InPlace;
        }
        // From here on no acquire validates, so each hold that did is in a slot.
        self.is_deleted.store(true, SeqCst);
        let (mut state, now) = (self.state(), Moment::now());
        state.slots.iter().for_each(|slot| slot.is_deleted.store(true, SeqCst));
        let held = state.slots.iter().filter(|slot| slot.until.load(SeqCst) > now.0);
        let mut names = Vec::from_iter(held.map(|slot| slot.name.load(SeqCst)));
        if !names.is_empty() {
            names.push(DRAINING);
        }
        let marked = |name| Ok((name, self.markers.set(name, self.file.inode())?));
        // Where that fails, the wider markers stay until the next check.
        if let Ok(markers) = names.into_iter().map(marked).collect::<Result<_>>() {
            state.markers = markers;
        }
        if state.markers.is_empty() { Progress::Drained } else { Progress::Draining }
    }

    fn is_set_elsewhere(&self, name: u64) -> Result<bool> {
        self.markers.is_set_elsewhere(name, self.file.inode())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where one lock or semaphore object publishes the name that it holds or is taking.
pub struct Hazard {
    name: u64,
    slot: Option<(Arc<Slot>, Rc<Participant>)>,
}

impl Hazard {
    #[inline]
    pub fn new(spec: &LockSpec) -> Self {
        Self { name: hash(spec), slot: None }
    }

    /// For an object that holds nothing.
    #[inline]
    pub fn reassign(&mut self, spec: &LockSpec) {
        self.name = hash(spec);
    }

    /// Comes before each attempt. False when there must be none, since an earlier holder may be left.
    #[inline(always)]
    pub fn publish(&mut self, handover: &Handover, segment: &Segment) -> Result<bool> {
        let participant = handover.participant(segment)?;
        if participant.has_predecessors.get() && participant.is_held_earlier(self.name)? {
            participant.log_delay();
            return Ok(false);
        }
        let slot = match &self.slot {
            Some((slot, own)) if Rc::ptr_eq(own, participant) => slot,
            _ => {
                self.give_back();
                &self.slot.insert((participant.take_slot(), participant.clone())).0
            }
        };
        // The compare-and-swap that takes the lock orders these before the load in `validate`.
        slot.name.store(self.name, Relaxed);
        slot.until.store(FOREVER, Release);
        Ok(true)
    }

    /// After `publish`: whether no earlier holder can appear, and the watcher will flag a deletion.
    #[inline(always)]
    pub fn is_settled(&self) -> bool {
        self.slot.as_ref().is_some_and(|(_, own)| own.is_watched && !own.has_predecessors.get())
    }

    /// For a caller that has found it settled and valid, for this name and segment. `None` after a deletion.
    #[inline(always)]
    pub fn as_settled(&self) -> Option<SettledHazard<'_>> {
        self.slot.as_ref().map(|(slot, _)| SettledHazard(slot))
    }

    /// Stands for whoever may hold the name in a deleted segment. Nothing more is known of them.
    pub fn earlier_holder(&self, handover: &Handover, segment: &Segment) -> Result<Option<Holder>> {
        let participant = handover.participant(segment)?;
        let is_held =
            participant.has_predecessors.get() && participant.is_held_earlier(self.name)?;
        Ok(is_held.then(|| Holder { permits: 1, ..Holder::default() }))
    }

    /// Comes after an attempt or a refresh that succeeded. False when that does not count, because the
    /// segment was deleted. It is then no longer current.
    #[inline(always)]
    pub fn validate(&self, segment: &Segment, expires: Option<Moment>) -> Result<bool> {
        if let Some((slot, participant)) = &self.slot {
            match (slot.until.load(Relaxed), expires) {
                (0, _) | (FOREVER, None) => {}
                (_, None) => slot.until.store(FOREVER, SeqCst),
                (_, Some(end)) => slot.until.store(end.0, SeqCst),
            }
            if participant.watched.is_deleted.load(SeqCst)
                && participant.watched.file.inode() == segment.file_ref().inode()
            {
                segment.note_deletion();
                return Ok(false);
            }
        }
        if segment.has_faulted() { Err(segment.fault()) } else { Ok(true) }
    }

    /// Comes after an attempt that failed, and with the release.
    #[inline(always)]
    pub fn clear(&mut self) {
        let Some((slot, participant)) = &self.slot else { return };
        slot.until.store(0, Release);
        if participant.watched.is_deleted.load(Relaxed) {
            participant.check_now();
            self.give_back();
        }
    }

    fn give_back(&mut self) {
        if let Some((slot, participant)) = self.slot.take() {
            slot.until.store(0, Release);
            participant.idle_slots.borrow_mut().push(slot);
        }
    }
}

/// The short form of the steps of a [`Hazard`], for a hold with no ttl.
#[derive(Clone, Copy)]
pub struct SettledHazard<'a>(&'a Slot);

impl SettledHazard<'_> {
    #[inline(always)]
    pub fn publish(self) {
        self.0.until.store(FOREVER, Release);
    }

    /// In place of `validate`. If it is true, a hold does not count.
    #[inline(always)]
    pub fn is_deleted(self) -> bool {
        self.0.is_deleted.load(SeqCst)
    }

    #[inline(always)]
    pub fn clear(self) {
        self.0.until.store(0, Release);
    }
}

impl Drop for Hazard {
    fn drop(&mut self) {
        self.clear();
        self.give_back();
    }
}

/// Whether any process uses a lock table in `folder`, or still holds a name in a deleted one.
pub fn has_participants(folder: &DirSpec) -> Result<bool> {
    if folder.in_memory().is_some() {
        return Ok(false);
    }
    let markers = Markers::above(&folder.path)?;
    // No file has the inode 0. The order is that of `is_held_earlier`.
    Ok(markers.is_set_elsewhere(OPEN, 0)? || markers.is_set_elsewhere(DRAINING, 0)?)
}

/// The sleep of a waiter that [`Hazard::publish`] turned away. Nobody wakes it.
pub fn nap(at_most: Duration) {
    clock::nap(POLL.min(at_most));
}

/// The same in every process and build, unlike the seeded hash inside a segment.
#[inline]
fn hash(spec: &LockSpec) -> u64 {
    xxh3_64_with_seed(spec.name.as_bytes(), (spec.kind == LockKind::Semaphore).into())
}
