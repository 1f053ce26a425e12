//! What is kept, in which form, and when its memory can be freed.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasherDefault, Hasher};

use rsipc_core::Result;

use super::sightings::Sightings;
use super::snapshot::{Footprint, Sharing, Snapshot};
use super::{LongRead, Lookup, SPREAD};
use crate::engine::Zval;

/// Reads of one version before it is kept: about as many as cost what the snapshot does.
const ARRAY_READS: u8 = 3;
const STRING_READS: u8 = 16;
/// Bytes of the map and the allocator for each entry, at worst.
const OVERHEAD: usize = 3 * size_of::<(u64, Entry)>();

/// An entry is idle once this many times the limit was decoded since its last use. Only idle ones make
/// room, so a working set that is too large does not pay for snapshots that it never reads.
const IDLE_LIMITS: u64 = 8;
/// A shorter value counts as this many bytes decoded.
const SHORTEST_MISS: usize = 4096;
/// Each time that one request wastes this share of the limit, the next immutable snapshot takes four
/// times as many reads.
const WASTE_STEPS: usize = 32;

struct Entry {
    write: [u64; 2],
    proof: Box<[u8]>,
    snapshot: Snapshot,
    /// The number of the request that had it last, or 0.
    lent_in: u64,
    /// [`Store::decoded`] at its last use.
    used_at: u64,
    /// Counted only until it is immutable.
    reads: u64,
}

impl Entry {
    fn size(&self) -> usize {
        self.snapshot.size() + self.proof.len() + OVERHEAD
    }
}

pub struct Store {
    /// By [`rsipc_core::table::Version::key`]. Keys that collide only displace each other.
    entries: HashMap<u64, Entry, BuildHasherDefault<Spread>>,
    sightings: Sightings,
    /// Out of date, but immutable and lent in this request. Their bytes are *wasted*.
    wasted: Vec<Entry>,
    /// Out of date, but the script still has some of their counted strings.
    draining: VecDeque<Entry>,
    /// Bytes. `used` covers all three kinds of entries.
    limit: usize,
    used: usize,
    /// The clock of idleness: bytes of the long values that were not found here.
    decoded: u64,
    next_sweep: u64,
    /// No value this long is measured until there is more room.
    refused_length: usize,
    request: Request,
}

struct Request {
    number: u64,
    /// Bytes of the immutable snapshots that it made, and of [`Store::wasted`].
    made_immutable: usize,
    wasted: usize,
    has_counted: bool,
}

impl Request {
    const fn new(number: u64) -> Self {
        Self { number, made_immutable: 0, wasted: 0, has_counted: false }
    }

    /// A request may last for weeks, so immutable snapshots must stay few and long-lived. A counted
    /// string is lent as fast, and gains only by outlasting the request.
    fn sharing(&self, read: &LongRead<'_>, reads: u64, size: usize, limit: usize) -> Sharing {
        let steps = (self.wasted * WASTE_STEPS / limit.max(1)).min(16);
        let is_earned = match read.is_string {
            true => steps == 0,
            false => reads >= u64::from(ARRAY_READS) << (2 * steps),
        };
        let fits = self.made_immutable + size <= limit - limit / 4;
        if is_earned && fits { Sharing::Immutable } else { Sharing::Counted }
    }
}

impl Store {
    pub const fn new() -> Self {
        Self {
            entries: HashMap::with_hasher(BuildHasherDefault::new()),
            sightings: Sightings::new(),
            wasted: Vec::new(),
            draining: VecDeque::new(),
            limit: 0,
            used: 0,
            decoded: 0,
            next_sweep: 0,
            refused_length: usize::MAX,
            request: Request::new(1),
        }
    }

    #[inline(always)]
    pub fn look_up(&mut self, read: &LongRead<'_>) -> Result<Lookup> {
        if let Some(entry) = self.entries.get_mut(&read.version.key) {
            let is_proven =
                read.proof.is_empty() && entry.proof.is_empty() || *entry.proof == *read.proof;
            if entry.write == read.version.write && is_proven {
                (entry.lent_in, entry.used_at) = (self.request.number, self.decoded);
                // SAFETY: `retire` and `start_request` are the only ways out of the store.
                let value = unsafe { entry.snapshot.lend() }?;
                if entry.snapshot.sharing == Sharing::Counted && !read.is_string {
                    self.consider_promoting(read, &value);
                }
                return Ok(Lookup::Hit(value));
            }
            self.remove(read.version.key);
        }
        self.decoded += read.length.max(SHORTEST_MISS) as u64;
        let needed = if read.is_string { STRING_READS } else { ARRAY_READS };
        Ok(if self.sightings.note(&read.version, needed) { Lookup::Due } else { Lookup::Miss })
    }

    /// Makes a counted array immutable once it has lasted.
    #[inline(never)]
    fn consider_promoting(&mut self, read: &LongRead<'_>, value: &Zval) {
        let Some(entry) = self.entries.get_mut(&read.version.key) else { return };
        entry.reads += 1;
        let (reads, size) = (entry.reads, entry.size());
        if self.request.sharing(read, reads, size, self.limit) == Sharing::Immutable
            && self.used + size <= self.limit
        {
            // Should it stay counted after all, it starts to count afresh.
            entry.reads = 0;
            self.keep(read, value, reads);
        }
    }

    #[cold]
    pub fn admit(&mut self, read: &LongRead<'_>, value: &Zval) {
        // A few at a time: a script may hold on to many.
        self.drain(2);
        if self.refused_length != usize::MAX && self.decoded >= self.next_sweep {
            self.sweep();
        }
        if read.length < self.refused_length {
            self.keep(read, value, ARRAY_READS.into());
        }
    }

    #[cold]
    fn keep(&mut self, read: &LongRead<'_>, value: &Zval, reads: u64) {
        if self.used + read.length > self.limit {
            self.refused_length = read.length;
            return;
        }
        let Some(footprint) = Footprint::of(value) else { return };
        let size = footprint.size() + read.proof.len() + OVERHEAD;
        if self.used + size > self.limit {
            self.refused_length = read.length;
            return;
        }
        let sharing = self.request.sharing(read, reads, size, self.limit);
        // SAFETY: the footprint is this value's.
        let Some(snapshot) = (unsafe { Snapshot::new(value, footprint, sharing) }) else { return };
        match sharing {
            Sharing::Immutable => self.request.made_immutable += size,
            Sharing::Counted => self.request.has_counted = true,
        }
        self.remove(read.version.key);
        let (write, proof, used_at) = (read.version.write, read.proof.into(), self.decoded);
        let entry = Entry { write, proof, snapshot, lent_in: 0, used_at, reads };
        self.entries.insert(read.version.key, entry);
        self.used += size;
    }

    #[cold]
    fn remove(&mut self, key: u64) {
        if let Some(entry) = self.entries.remove(&key) {
            self.retire(entry);
        }
    }

    /// Frees an entry that has left the map, now or when no script can have it any more.
    fn retire(&mut self, entry: Entry) {
        match entry.snapshot.sharing {
            Sharing::Immutable if entry.lent_in == self.request.number => {
                self.request.wasted += entry.size();
                self.wasted.push(entry);
            }
            Sharing::Counted if entry.snapshot.is_in_use() => self.draining.push_back(entry),
            _ => self.free(entry),
        }
    }

    fn free(&mut self, entry: Entry) {
        self.used -= entry.size();
        self.refused_length = usize::MAX;
    }

    fn drain(&mut self, most: usize) {
        for _ in 0..most.min(self.draining.len()) {
            if let Some(entry) = self.draining.pop_front() {
                self.retire(entry);
            }
        }
    }

    fn retire_if(&mut self, is_unwanted: impl Fn(&Entry) -> bool) {
        for (_, entry) in Vec::from_iter(self.entries.extract_if(|_, entry| is_unwanted(entry))) {
            self.retire(entry);
        }
    }

    fn sweep(&mut self) {
        let (now, limit) = (self.decoded, self.limit as u64);
        self.retire_if(|entry| now - entry.used_at > limit.saturating_mul(IDLE_LIMITS));
        self.drain(usize::MAX);
        (self.next_sweep, self.refused_length) = (now.saturating_add(limit), usize::MAX);
    }

    pub fn set_limit(&mut self, limit: usize) {
        (self.limit, self.next_sweep, self.refused_length) = (limit, 0, usize::MAX);
        if self.used > limit {
            self.retire_if(|_| true);
        }
    }

    /// A request leaves counts behind that it never gave up, so counted snapshots end with it.
    ///
    /// # Safety
    /// Nothing may be left of the last request.
    pub unsafe fn start_request(&mut self) {
        let last = std::mem::replace(&mut self.request, Request::new(0));
        self.request.number = last.number + 1;
        if last.has_counted {
            self.retire_if(|entry| entry.snapshot.sharing == Sharing::Counted);
        }
        while let Some(entry) = self.wasted.pop().or_else(|| self.draining.pop_front()) {
            self.free(entry);
        }
    }
}

/// For keys that are hashes already, though only in their low bits.
#[derive(Default)]
struct Spread(u64);

impl Hasher for Spread {
    fn write(&mut self, _: &[u8]) {
        unreachable!("the keys are words");
    }

    #[inline]
    fn write_u64(&mut self, key: u64) {
        self.0 = key.wrapping_mul(SPREAD);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
