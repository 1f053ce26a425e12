//! With the feature `probe`, which only `proof/` turns on: a checker's view of every access to shared
//! memory, and its control of time and chance. The types here stand in for those in `shared.rs`.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::panic::Location;
use std::sync::atomic::{self, Ordering, Ordering::Relaxed, Ordering::SeqCst};
use std::time::Duration;

pub use super::byte_lock;
use super::shared::Byte;

/// One load, store or read-modify-write that is about to happen.
pub struct Access<'a> {
    /// Where the product's code asked for it.
    pub site: &'static Location<'static>,
    pub address: usize,
    /// In bytes.
    pub width: usize,
    pub order: Ordering,
    /// What the word really holds.
    pub content: u64,
    /// From the old value to the new, if any. `None` for a load.
    pub change: Option<&'a dyn Fn(u64) -> Option<u64>>,
    /// False for a plain store, whose new value does not depend on the old.
    pub reads: bool,
}

/// Wherever a method gives `None` or false, the real thing happens.
pub trait Probe {
    /// `Some` is the word's old value, in a memory that the probe keeps in place of the real one.
    fn access(&self, access: &Access) -> Option<u64>;

    /// Whether bulk copies are to be made of accesses too, which is slow.
    fn watches_copies(&self) -> bool;

    fn fence(&self, _order: Ordering) {}

    fn mapped(&self, _addresses: Range<usize>, _inode: u64) {}

    /// Nanoseconds, for the monotonic clock and the wall clock alike.
    fn now(&self) -> Option<u64> {
        None
    }

    fn sleep(&self, _at_most: Duration) -> bool {
        false
    }

    fn token(&self) -> Option<[u64; 2]> {
        None
    }
}

thread_local! {
    static PROBE: Cell<Option<&'static dyn Probe>> = const { Cell::new(None) };
}

/// For this thread, and the processes that it forks.
pub fn install(probe: Option<&'static dyn Probe>) {
    PROBE.set(probe);
}

pub(super) fn ask<T>(question: impl FnOnce(&dyn Probe) -> Option<T>) -> Option<T> {
    question(PROBE.get()?)
}

pub(super) fn slept(at_most: Duration) -> bool {
    PROBE.get().is_some_and(|probe| probe.sleep(at_most))
}

pub(super) fn mapped(start: usize, length: usize, file: impl std::os::fd::AsFd) {
    if let (Some(probe), Ok(stat)) = (PROBE.get(), rustix::fs::fstat(file)) {
        probe.mapped(start..start + length, stat.st_ino);
    }
}

pub fn fence(order: Ordering) {
    PROBE.get().inspect(|probe| probe.fence(order));
    atomic::fence(order);
}

macro_rules! probed {
    ($name:ident, $integer:ty) => {
        #[repr(transparent)]
        pub struct $name(atomic::$name);

        /// For the futex.
        impl Deref for $name {
            type Target = atomic::$name;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl $name {
            #[track_caller]
            fn intercept(
                &self,
                order: Ordering,
                reads: bool,
                change: Option<&dyn Fn(u64) -> Option<u64>>,
            ) -> Option<$integer> {
                let (address, content) = (self.0.as_ptr().addr(), self.0.load(Relaxed).into());
                let (site, width) = (Location::caller(), size_of::<Self>());
                let access = Access { site, address, width, order, content, change, reads };
                PROBE.get()?.access(&access).map(|old| old as $integer)
            }

            /// Gives the old value.
            #[track_caller]
            fn change(
                &self,
                order: Ordering,
                change: impl Fn($integer) -> Option<$integer>,
            ) -> $integer {
                let widened = |old| change(old as $integer).map(u64::from);
                self.intercept(order, true, Some(&widened)).unwrap_or_else(|| {
                    self.0.fetch_update(SeqCst, SeqCst, &change).unwrap_or_else(|old| old)
                })
            }

            #[track_caller]
            pub fn load(&self, order: Ordering) -> $integer {
                self.intercept(order, true, None).unwrap_or_else(|| self.0.load(order))
            }

            #[track_caller]
            pub fn store(&self, value: $integer, order: Ordering) {
                if self.intercept(order, false, Some(&|_| Some(value.into()))).is_none() {
                    self.0.store(value, order);
                }
            }

            #[track_caller]
            pub fn compare_exchange(
                &self,
                expected: $integer,
                value: $integer,
                order: Ordering,
                _on_failure: Ordering,
            ) -> Result<$integer, $integer> {
                let old = self.change(order, |old| (old == expected).then_some(value));
                if old == expected { Ok(old) } else { Err(old) }
            }

            probed!(@update $integer:
                swap => |_, new| new,
                fetch_add => <$integer>::wrapping_add,
                fetch_and => |old, mask| old & mask,
                fetch_or => |old, mask| old | mask,
                fetch_max => <$integer>::max
            );
        }
    };
    (@update $integer:ty: $($operation:ident => $combine:expr),*) => {
        $(
            #[track_caller]
            pub fn $operation(&self, operand: $integer, order: Ordering) -> $integer {
                self.change(order, |old| Some($combine(old, operand)))
            }
        )*
    };
}

probed!(AtomicU32, u32);
probed!(AtomicU64, u64);

pub(super) fn watches_copies() -> bool {
    PROBE.get().is_some_and(|probe| probe.watches_copies())
}

/// The aligned words that `bytes` lie in, each with the part of it that they cover. They are narrow,
/// so that none takes in a field that lies beside the bytes.
fn words_of(bytes: &[Byte]) -> impl Iterator<Item = (&AtomicU32, Range<usize>)> {
    let Range { start, end } = bytes.as_ptr_range();
    let end = if bytes.is_empty() { 0 } else { end.addr() };
    (start.addr() & !3..end).step_by(4).map(move |address| {
        // SAFETY: the word is aligned, and in the same page of a mapping as one of the bytes.
        let word = unsafe { &*start.with_addr(address).cast::<AtomicU32>() };
        (word, start.addr().saturating_sub(address)..4.min(end - address))
    })
}

/// A word at a time, so that a copy can be stopped halfway.
#[track_caller]
pub(super) fn copy_in(target: &[Byte], mut bytes: &[u8]) {
    for (word, part) in words_of(&target[..bytes.len()]) {
        let piece = bytes.split_off(..part.len()).expect("the parts add up to the length");
        let mut merged = if part.len() == 4 { [0; 4] } else { word.load(Relaxed).to_ne_bytes() };
        merged[part].copy_from_slice(piece);
        word.store(u32::from_ne_bytes(merged), Relaxed);
    }
}

#[track_caller]
pub(super) fn copy_out(source: &[Byte], bytes: &mut Vec<u8>) {
    for (word, part) in words_of(source) {
        bytes.extend_from_slice(&word.load(Relaxed).to_ne_bytes()[part]);
    }
}

#[track_caller]
pub(super) fn equals(source: &[Byte], bytes: &[u8]) -> bool {
    let mut copy = Vec::new();
    copy_out(source, &mut copy);
    copy == bytes
}
