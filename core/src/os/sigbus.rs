//! Surviving `SIGBUS` in a mapped file. The kernel sends it for a page that it cannot supply: one
//! past the end of a truncated file, or a hole on a full tmpfs.
//!
//! The handler replaces the mapping with private zero pages, flags it, and lets the access run again.
//! It replaces all of it, because a writer that had lost just one page would go on to commit half a
//! write to the others. This way the file is left as if the process had been killed at that
//! instruction, which every format survives.
//!
//! The handler takes no lock and allocates nothing: it walks a list that only ever grows, and reads
//! each slot under a seqlock.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, compiler_fence};

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

/// A slot's `sequence`, modulo `STATES`. Between these two its owner is filling it.
const FREE: usize = 0;
const ACTIVE: usize = 2;
const STATES: usize = 4;

/// Never freed, so the handler can read it whatever other threads do.
#[derive(Default)]
struct Slot {
    sequence: AtomicUsize,
    start: AtomicPtr<c_void>,
    length: AtomicUsize,
    has_faulted: AtomicBool,
    next: AtomicPtr<Slot>,
}

static SLOTS: AtomicPtr<Slot> = AtomicPtr::new(null_mut());
/// Spares a process that only adds mappings the search for a free slot.
static FREE_SLOTS: AtomicUsize = AtomicUsize::new(0);
/// The action that ours replaced. Never freed.
static PREVIOUS: AtomicPtr<libc::sigaction> = AtomicPtr::new(null_mut());
static WAS_INSTALLED: AtomicBool = AtomicBool::new(false);

/// Has the handler look after one mapping.
pub struct FaultGuard(&'static Slot);

impl FaultGuard {
    /// # Safety
    ///
    /// The range must stay mapped until the guard is dropped, and its users must tolerate that it
    /// turns to zeros at any moment.
    pub unsafe fn new(start: *mut c_void, length: usize) -> Self {
        install();
        let slot = claim_free_slot().unwrap_or_else(add_slot);
        slot.start.store(start, SeqCst);
        slot.length.store(length, SeqCst);
        slot.has_faulted.store(false, SeqCst);
        slot.sequence.fetch_add(1, SeqCst);
        Self(slot)
    }

    pub fn flag(&self) -> FaultFlag {
        FaultFlag(&self.0.has_faulted)
    }
}

/// Whether a mapping was replaced. It means that for as long as the guard lives.
#[derive(Clone, Copy)]
pub struct FaultFlag(&'static AtomicBool);

impl FaultFlag {
    #[inline]
    pub fn is_set(self) -> bool {
        // Only the compiler could move an access to the zeros past the load. The handler sets the flag
        // first, and if that is on another thread, this one takes a page fault before it sees them.
        compiler_fence(SeqCst);
        self.0.load(Relaxed)
    }
}

impl Drop for FaultGuard {
    fn drop(&mut self) {
        FREE_SLOTS.fetch_add(1, SeqCst);
        self.0.sequence.fetch_add(STATES - ACTIVE, SeqCst);
    }
}

fn slots() -> impl Iterator<Item = &'static Slot> {
    // SAFETY: each link is null, or a slot that was leaked.
    let follow = |link: &AtomicPtr<Slot>| unsafe { link.load(SeqCst).as_ref() };
    std::iter::successors(follow(&SLOTS), move |slot| follow(&slot.next))
}

fn claim_free_slot() -> Option<&'static Slot> {
    if FREE_SLOTS.load(SeqCst) == 0 {
        return None;
    }
    let claim = |sequence| (sequence % STATES == FREE).then_some(sequence + 1);
    let slot = slots().find(|slot| slot.sequence.fetch_update(SeqCst, SeqCst, claim).is_ok())?;
    FREE_SLOTS.fetch_sub(1, SeqCst);
    Some(slot)
}

fn add_slot() -> &'static Slot {
    let slot: &Slot = Box::leak(Box::new(Slot { sequence: (FREE + 1).into(), ..Slot::default() }));
    let _ = SLOTS.fetch_update(SeqCst, SeqCst, |first| {
        slot.next.store(first, SeqCst);
        Some(std::ptr::from_ref(slot).cast_mut())
    });
    slot
}

/// Installs the handler the first time, and again if someone has restored the default action, as
/// pcntl does after a request. A handler that came after ours stays, since it may chain to ours.
fn install() {
    let handler = on_sigbus as *const () as libc::sighandler_t;
    // SAFETY: zeros are a valid `sigaction`, both calls get live pointers or null, and the handler
    // is async-signal-safe and in a library that is never unloaded.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGBUS, null(), &raw mut action);
        let current = action.sa_sigaction;
        if current == handler || current != libc::SIG_DFL && WAS_INSTALLED.load(SeqCst) {
            return;
        }
        PREVIOUS.store(Box::into_raw(Box::new(action)), SeqCst);
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaction(libc::SIGBUS, &raw const action, null_mut());
    }
    WAS_INSTALLED.store(true, SeqCst);
}

extern "C" fn on_sigbus(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, which has an address if the kernel raised the signal.
    let address = unsafe { ((*info).si_code > 0).then(|| (*info).si_addr().addr()) };
    if address.is_some_and(replace_mapping_at) {
        return;
    }
    // SAFETY: `PREVIOUS` was set before this handler was, and its flags give its handler's type.
    // `signal` and `raise` are async-signal-safe.
    unsafe {
        let previous = &*PREVIOUS.load(SeqCst);
        match previous.sa_sigaction {
            libc::SIG_IGN if address.is_none() => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// False when the address is in none of our mappings.
fn replace_mapping_at(address: usize) -> bool {
    slots().any(|slot| {
        let sequence = slot.sequence.load(SeqCst);
        let (start, length) = (slot.start.load(SeqCst), slot.length.load(SeqCst));
        if sequence % STATES != ACTIVE
            || address.wrapping_sub(start.addr()) >= length
            || slot.sequence.load(SeqCst) != sequence
        {
            return false;
        }
        slot.has_faulted.store(true, SeqCst);
        let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
        // SAFETY: the interrupted code is using this mapping, so it stays, and `FaultGuard::new`
        // allows its replacement.
        unsafe { mmap_anonymous(start, length, ProtFlags::READ | ProtFlags::WRITE, flags) }.is_ok()
    })
}
