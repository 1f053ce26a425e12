//! The only types that live in shared memory. Every access to a segment goes through them.
//!
//! That is what lets `proof/` check every step. Under the feature `probe` it sees each access, and
//! under `list-stores` the compiler tells it where the stores are.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU8, Ordering, Ordering::Relaxed};
#[cfg(not(feature = "probe"))]
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use rustix::io::Errno;
use rustix::thread::futex;
use rustix::time::{ClockId, clock_gettime};

#[cfg(not(feature = "probe"))]
pub use std::sync::atomic::fence;

#[cfg(feature = "probe")]
pub use super::probe::fence;
#[cfg(feature = "probe")]
use super::probe::{AtomicU32, AtomicU64};

/// A type that can be laid over a mapping.
///
/// # Safety
///
/// Any bytes must be a valid value, and every field must tolerate other processes writing to it.
/// [`shared_struct`] implements this soundly.
pub unsafe trait Shared {}

// SAFETY: an array adds nothing to its elements.
unsafe impl<T: Shared, const N: usize> Shared for [T; N] {}

/// Declares a C-layout struct of [`Shared`] fields. Its size is stated, because it is part of a
/// stored format: a change to it must come with a new format version.
macro_rules! shared_struct {
    ($(#[$meta:meta])* $vis:vis struct $name:ident: $size:literal bytes {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[repr(C)]
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $type,)* }

        const _: () = assert!(size_of::<$name>() == $size);

        #[allow(unsafe_code)]
        // SAFETY: the bounds hold each field to the same rule.
        unsafe impl $crate::os::shared::Shared for $name where $($type: $crate::os::shared::Shared,)* {}
    };
}
pub(crate) use shared_struct;

macro_rules! word {
    ($name:ident, $atomic:ty, $integer:ty) => {
        #[repr(transparent)]
        pub struct $name($atomic);

        // SAFETY: an atomic integer.
        unsafe impl Shared for $name {}

        #[allow(dead_code, reason = "both widths offer the same operations")]
        impl $name {
            #[inline]
            #[cfg_attr(feature = "probe", track_caller)]
            pub fn load(&self, order: Ordering) -> $integer {
                self.0.load(order)
            }

            #[inline]
            #[cfg_attr(feature = "probe", track_caller)]
            #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
            pub fn store(&self, value: $integer, order: Ordering) {
                self.0.store(value, order);
            }

            /// Compare and swap. This and the other read-modify-writes are sequentially consistent.
            #[inline]
            #[cfg_attr(feature = "probe", track_caller)]
            #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
            pub fn cas(&self, expected: $integer, value: $integer) -> bool {
                self.0.compare_exchange(expected, value, Ordering::SeqCst, Ordering::SeqCst).is_ok()
            }

            word!(@update $integer: swap, fetch_add, fetch_and, fetch_or, fetch_max);
        }
    };
    (@update $integer:ty: $($operation:ident),*) => {
        $(
            #[inline]
            #[cfg_attr(feature = "probe", track_caller)]
            #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
            pub fn $operation(&self, operand: $integer) -> $integer {
                self.0.$operation(operand, Ordering::SeqCst)
            }
        )*
    };
}

word!(Word32, AtomicU32, u32);
word!(Word64, AtomicU64, u64);

impl Word32 {
    /// Sleeps while the word is `expected`, until a wake-up or a signal. There is always a time
    /// limit: a waker may be killed, and under `SA_RESTART` only a timed wait is interrupted.
    pub fn sleep_while(&self, expected: u32, at_most: Duration) {
        #[cfg(feature = "probe")]
        if self.load(Ordering::SeqCst) != expected || super::probe::slept(at_most) {
            return;
        }
        let limit = super::clock::timespec(at_most);
        let _ = futex::wait(&self.0, futex::Flags::empty(), expected, Some(&limit));
    }

    /// As [`Self::sleep_while`], and only while `flag`, a word of this process, is `clear` and `other` is 0.
    /// The kernel compares them as the sleep begins, and again when `SA_RESTART` resumes it, so a signal
    /// handler that sets the flag is never missed. False where there is no `futex_waitv`, as before Linux 5.16.
    pub fn sleep_while_all(
        &self,
        expected: u32,
        (flag, clear): (&std::sync::atomic::AtomicU32, u32),
        other: Option<&Self>,
        at_most: Duration,
    ) -> bool {
        let wait = |word: *mut u32, value: u32, scope| {
            let mut wait = futex::Wait::new();
            (wait.uaddr, wait.val) = (futex::WaitPtr::new(word.cast()), value.into());
            wait.flags = futex::WaitFlags::SIZE_U32 | scope;
            wait
        };
        let waits = [
            wait(self.0.as_ptr(), expected, futex::WaitFlags::empty()),
            wait(flag.as_ptr(), clear, futex::WaitFlags::PRIVATE),
            wait(other.unwrap_or(self).0.as_ptr(), 0, futex::WaitFlags::empty()),
        ];
        let waits = &waits[..2 + usize::from(other.is_some())];
        let clock = ClockId::Monotonic;
        let end = clock_gettime(clock) + super::clock::timespec(at_most);
        let outcome = futex::waitv(waits, futex::WaitvFlags::empty(), Some(&end), clock);
        matches!(outcome, Ok(_) | Err(Errno::AGAIN | Errno::TIMEDOUT | Errno::INTR))
    }

    /// How many are asleep on the word, up to `most`. Moving them to where they are makes the kernel count.
    pub fn sleepers(&self, most: u32) -> u32 {
        futex::requeue(&self.0, futex::Flags::empty(), 0, most, &self.0).unwrap_or(0) as u32
    }

    pub fn waker(&self) -> Waker {
        Waker(self.0.as_ptr().addr())
    }

    /// False when nobody was asleep.
    pub fn wake_one(&self) -> bool {
        futex::wake(&self.0, futex::Flags::empty(), 1) == Ok(1)
    }

    /// Gives the number woken.
    pub fn wake_all(&self) -> usize {
        futex::wake(&self.0, futex::Flags::empty(), i32::MAX as u32).unwrap_or(0)
    }
}

/// Wakes a word's sleepers from another thread, and leaves the word as it is.
pub struct Waker(usize);

impl Waker {
    pub fn wake_all(&self) {
        // SAFETY: the kernel only looks the address up. If the word has been unmapped since, the call
        // fails or wakes somebody early, which every sleeper on a futex allows for.
        unsafe { libc::syscall(libc::SYS_futex, self.0, libc::FUTEX_WAKE, i32::MAX) };
    }
}

/// Starts fetching the first cache line of `target`. Only a hint.
#[inline]
pub fn prefetch(target: &impl Shared) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it reads and changes nothing that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(target).cast());
    }
    let _ = target;
}

/// Stores as many of `bytes` as fit, and pads the last word with zeros.
#[cfg_attr(feature = "probe", track_caller)]
#[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
#[allow(deprecated, reason = "its callers are listed in its place")]
pub fn store_bytes(words: &[Word64], bytes: &[u8]) {
    for (word, chunk) in words.iter().zip(bytes.chunks(8)) {
        let padded = chunk.try_into().unwrap_or_else(|_| {
            let mut padded = [0; 8];
            padded[..chunk.len()].copy_from_slice(chunk);
            padded
        });
        word.store(u64::from_le_bytes(padded), Relaxed);
    }
}

/// Loads at most `length` bytes.
pub fn load_bytes(words: &[Word64], length: usize) -> Vec<u8> {
    let words = &words[..length.div_ceil(8).min(words.len())];
    let mut bytes =
        Vec::from_iter(words.iter().map(|word| word.load(Relaxed).to_le_bytes())).into_flattened();
    bytes.truncate(length);
    bytes
}

/// A byte of content, which is moved in bulk. Whoever reads content while another process may write
/// it must find that out afterwards, and discard what it read.
#[repr(transparent)]
pub struct Byte(AtomicU8);

// SAFETY: an atomic integer.
unsafe impl Shared for Byte {}

/// The start of `source` as a `T`. `None` when it is too short, or misaligned.
#[inline]
pub fn cast<S: Shared, T: Shared>(source: &[S]) -> Option<&T> {
    cast_slice(source)?.first()
}

/// As many `T` as fit. `None` when `source` is misaligned.
#[inline]
pub fn cast_slice<S: Shared, T: Shared>(source: &[S]) -> Option<&[T]> {
    let (start, count) = (source.as_ptr().cast::<T>(), size_of_val(source) / size_of::<T>());
    let is_aligned = align_of::<T>() <= align_of::<S>() || start.is_aligned();
    // SAFETY: they are aligned and within `source`, and a `Shared` type takes any bytes, changing or not.
    is_aligned.then(|| unsafe { std::slice::from_raw_parts(start, count) })
}

/// Fills the start of `target`, which must be long enough.
#[inline]
#[cfg_attr(feature = "probe", track_caller)]
#[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
pub fn copy_in(target: &[Byte], bytes: &[u8]) {
    #[cfg(feature = "probe")]
    if super::probe::watches_copies() {
        return super::probe::copy_in(target, bytes);
    }
    let target = target[..bytes.len()].as_ptr().cast::<u8>().cast_mut();
    // SAFETY: the target is long enough, may be written through a shared reference, and cannot
    // overlap `bytes`, since no plain slice points into a mapping.
    unsafe { target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
}

/// Fills the start of `target`, which must be long enough.
#[inline]
pub fn copy_to(source: &[Byte], target: &mut [MaybeUninit<u8>]) {
    let target = &mut target[..source.len()];
    #[cfg(feature = "probe")]
    if super::probe::watches_copies() {
        let mut bytes = Vec::new();
        super::probe::copy_out(source, &mut bytes);
        target.write_copy_of_slice(&bytes);
        return;
    }
    // SAFETY: both have that length, and no plain slice points into a mapping.
    unsafe { target.as_mut_ptr().copy_from_nonoverlapping(source.as_ptr().cast(), source.len()) };
}

/// Appends `source` to `bytes`.
#[inline]
#[cfg_attr(feature = "probe", track_caller)]
pub fn copy_out(source: &[Byte], bytes: &mut Vec<u8>) {
    #[cfg(feature = "probe")]
    if super::probe::watches_copies() {
        return super::probe::copy_out(source, bytes);
    }
    bytes.reserve(source.len());
    // SAFETY: the room was reserved, and the copy initialises it. Any byte is valid.
    unsafe {
        let end = bytes.as_mut_ptr().add(bytes.len());
        end.copy_from_nonoverlapping(source.as_ptr().cast(), source.len());
        bytes.set_len(bytes.len() + source.len());
    }
}

#[inline]
#[cfg_attr(feature = "probe", track_caller)]
pub fn equals(source: &[Byte], bytes: &[u8]) -> bool {
    #[cfg(feature = "probe")]
    if super::probe::watches_copies() {
        return super::probe::equals(source, bytes);
    }
    // SAFETY: both are readable for that length.
    source.len() == bytes.len()
        && unsafe { libc::memcmp(source.as_ptr().cast(), bytes.as_ptr().cast(), bytes.len()) } == 0
}

#[cfg(all(test, not(feature = "probe")))]
mod tests {
    use std::os::unix::thread::JoinHandleExt;
    use std::time::Instant;

    use super::*;
    use crate::os::deadline::poll_until;

    const PATIENCE: Duration = Duration::from_secs(60);

    #[test]
    fn a_signal_that_sets_the_flag_ends_a_sleep_under_sa_restart() {
        static WORD: Word32 = Word32(AtomicU32::new(0));
        static FLAG: AtomicU32 = AtomicU32::new(0);
        extern "C" fn set_flag(_: i32) {
            FLAG.store(1, Relaxed);
        }
        let (start, sleep) =
            (Instant::now(), || WORD.sleep_while_all(0, (&FLAG, 0), None, PATIENCE));
        let sleeper = std::thread::spawn(sleep);
        let is_asleep = || Ok((WORD.sleepers(9) == 1 || sleeper.is_finished()).then_some(()));
        poll_until(PATIENCE, is_asleep).unwrap().unwrap();
        // SAFETY: the handler only stores, and the thread is not joined yet. `signal` implies SA_RESTART.
        unsafe {
            libc::signal(libc::SIGURG, set_flag as *const () as libc::sighandler_t);
            libc::pthread_kill(sleeper.as_pthread_t(), libc::SIGURG);
        }
        sleeper.join().unwrap();
        // Now the signal has come before the sleep.
        sleep();
        assert!(start.elapsed() < PATIENCE);
    }
}
