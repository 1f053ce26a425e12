//! `CLOCK_MONOTONIC`, corrected for time namespaces so that all processes of a machine agree on it.

use std::ops::Add;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, Timespec, clock_gettime};

/// Nanoseconds on the machine's monotonic clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub u64);

impl Moment {
    #[inline]
    pub fn now() -> Self {
        Clock::new().read(ClockId::Monotonic)
    }

    /// Cheaper than [`Self::now`], and up to a scheduler tick behind it.
    #[inline]
    pub fn roughly() -> Self {
        Clock::new().roughly()
    }

    /// Zero when `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    #[inline]
    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_nanos() as u64))
    }
}

/// Kept by a caller that would rather not look up the time namespace's offset for each reading.
#[derive(Clone, Copy)]
pub struct Clock {
    offset: i64,
}

impl Clock {
    #[inline]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self { offset: *TIME_NAMESPACE_OFFSET }
    }

    /// See [`Moment::roughly`].
    #[inline(always)]
    pub fn roughly(&self) -> Moment {
        self.read(ClockId::MonotonicCoarse)
    }

    #[inline(always)]
    fn read(&self, clock: ClockId) -> Moment {
        #[cfg(feature = "probe")]
        if let Some(now) = super::probe::ask(|probe| probe.now()) {
            return Moment(now);
        }
        let time = clock_gettime(clock);
        Moment((time.tv_sec * 1_000_000_000 + time.tv_nsec - self.offset) as u64)
    }
}

/// A container's monotonic clock may be set apart from the machine's.
static TIME_NAMESPACE_OFFSET: LazyLock<i64> = LazyLock::new(|| {
    let offsets = std::fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
    let monotonic = offsets.lines().find_map(|line| line.strip_prefix("monotonic"));
    let mut fields = monotonic.unwrap_or_default().split_whitespace().flat_map(str::parse::<i64>);
    fields.next().unwrap_or(0) * 1_000_000_000 + fields.next().unwrap_or(0)
});

/// Which second it is: half the cost of [`Moment::roughly`]. It can jump, so it is only for `==`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WallSecond(libc::time_t);

impl WallSecond {
    #[inline]
    pub fn now() -> Self {
        #[cfg(feature = "probe")]
        if let Some(now) = super::probe::ask(|probe| probe.now()) {
            return Self((now / 1_000_000_000 + 1) as libc::time_t);
        }
        // SAFETY: given null, it writes nothing.
        Self(unsafe { libc::time(std::ptr::null_mut()) })
    }
}

pub fn wall_micros() -> u64 {
    #[cfg(feature = "probe")]
    if let Some(now) = super::probe::ask(|probe| probe.now()) {
        return now / 1000;
    }
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64)
}

/// Unlike `std::thread::sleep`, this returns when a signal arrives.
pub fn nap(span: Duration) {
    #[cfg(feature = "probe")]
    if super::probe::slept(span) {
        return;
    }
    let _ = rustix::thread::nanosleep(&timespec(span));
}

pub fn timespec(span: Duration) -> Timespec {
    Timespec { tv_sec: span.as_secs() as i64, tv_nsec: span.subsec_nanos().into() }
}
