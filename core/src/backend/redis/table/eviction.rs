//! `$evict`: dropping a table's idlest entries before its server is full.
//!
//! *When to look.* A write looks at its server's memory with a chance that grows with its size. So
//! the bytes between two looks do not depend on how many processes write, and most writes never look.
//!
//! *How much to drop.* This is Choudhury and Hahne's dynamic threshold: a table may have [`SHARE`]
//! times what is free below the [`CEILING`]. Alone it settles at 80% of `maxmemory`. It gives way to
//! other data, and leaves a second evicting table room to grow.
//!
//! *What to drop.* There is no index, so this samples keys as Redis does, and drops the idlest.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use redis::{InfoDict, Value};

use crate::backend::redis::client::{
    Address, Call, Client, MemoryLimits, decode, is_out_of_memory, pattern_for,
};
use crate::os::random;
use crate::{Error, ErrorKind, Result};

/// Of `maxmemory`. The rest is always left for locks and jobs.
const CEILING: f64 = 0.9;
const SHARE: f64 = 8.0;
/// Of `maxmemory`: where a table settles that has the server to itself.
pub const LIMIT: f64 = CEILING * SHARE / (SHARE + 1.0);

/// Between two looks, writes add this part of `maxmemory` at most, on average.
const LONGEST_STRIDE: f64 = 0.005;
/// Where that allows, they add this many bytes, and are this many.
const STRIDE_BYTES: f64 = 32.0 * 1024.0;
const STRIDE_WRITES: f64 = 32.0;
/// Below the ceiling, a look drops at most this many strides, which bounds the time of one write.
const STRIDES_PER_LOOK: f64 = 4.0;
/// Above it, a write goes on dropping for this long.
const LONGEST_EFFORT: Duration = Duration::from_millis(250);

/// About what Redis adds to the bytes of a key and its value.
const ENTRY_OVERHEAD: usize = 80;
/// Large entries need few victims, and so a small sample.
const SMALLEST_SAMPLE: usize = 32;
const LARGEST_SAMPLE: usize = 256;
/// Of a sample, at most one in this many is dropped.
const SAMPLES_PER_VICTIM: usize = 4;
const KEYS_PER_STEP: u64 = 256;
/// Below the ceiling, a table that does not turn up among this many keys is too small to matter.
const MOST_KEYS_SCANNED: u64 = 32 * KEYS_PER_STEP;

struct ServerMemory {
    used: f64,
    /// `None` when there is none, or the server does not tell.
    max: Option<f64>,
    keys: Option<u64>,
    /// The server evicts by itself, and has no locks or jobs of this DSN to protect.
    is_a_cache: bool,
}

struct Sample {
    /// The idlest first, with their bytes.
    entries: Vec<(Vec<u8>, f64)>,
    /// An estimate of all that the table has on this server.
    table_bytes: Option<f64>,
}

pub struct Evictor<'a> {
    pub client: &'a Client,
    pub limits: &'a MemoryLimits,
    /// Starts the key of each entry.
    pub stem: &'a [u8],
    /// The hash that counts the table's evictions.
    pub counter: &'a [u8],
}

/// A write that is about to be sent.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub key: &'a [u8],
    pub value_length: usize,
}

impl Write<'_> {
    fn bytes(self) -> f64 {
        (self.key.len() + self.value_length + ENTRY_OVERHEAD) as f64
    }

    fn stride(self, max_memory: f64) -> f64 {
        STRIDE_BYTES.max(STRIDE_WRITES * self.bytes()).min(LONGEST_STRIDE * max_memory)
    }
}

impl Evictor<'_> {
    /// Whether this write is one that must call [`Self::make_room`] first.
    pub fn is_due(&self, write: Write) -> bool {
        if !self.limits.are_recent(self.client.options()) {
            return true;
        }
        let Some(max_memory) = self.limits.lowest() else { return false };
        let chance = random::token()[0] as f64 / u64::MAX as f64;
        chance * write.stride(max_memory as f64) < write.bytes()
    }

    /// Refuses a value for which [`Self::make_room`] could not, as a rule with no round trip.
    pub fn admit(&self, write: Write) -> Result<()> {
        if !self.limits.are_recent(self.client.options()) {
            self.make_room(write)?;
        }
        self.limits.lowest().map_or(Ok(()), |max_memory| check_fits(write, max_memory as f64))
    }

    /// Drops entries from the write's server, if the table has more there than it may.
    pub fn make_room(&self, write: Write) -> Result<()> {
        let (server, start) = (self.client.server_of(write.key)?, Instant::now());
        let mut quota = None;
        loop {
            let memory = self.read_memory(&server)?;
            let Some(max) = memory.max else { return Ok(()) };
            check_fits(write, max)?;
            let free = CEILING * max - memory.used - write.bytes();
            // The table is no larger than all that is in use.
            if memory.is_a_cache || memory.used <= SHARE * free {
                return Ok(());
            }
            let stride = write.stride(max);
            let quota = quota.get_or_insert(STRIDES_PER_LOOK * stride.max(write.bytes()));
            if free >= 0.0 && *quota <= 0.0 || start.elapsed() > LONGEST_EFFORT {
                return Ok(());
            }
            let size = ((2.0 * stride / write.bytes()) as usize * SAMPLES_PER_VICTIM)
                .clamp(SMALLEST_SAMPLE, LARGEST_SAMPLE);
            let most_scanned = if free < 0.0 { 8 * MOST_KEYS_SCANNED } else { MOST_KEYS_SCANNED };
            let sample = self.sample(&server, size, memory.keys, most_scanned)?;
            let table_bytes = sample.table_bytes.unwrap_or(memory.used).min(memory.used);
            let excess = (table_bytes - SHARE * free) / (SHARE + 1.0);
            if excess <= 0.0 || sample.entries.is_empty() {
                return Ok(());
            }
            let wanted = (excess + stride).min(*quota).max(stride - free);
            let freed = self.drop_idlest(&server, sample, wanted)?;
            if freed >= wanted {
                return Ok(());
            }
            *quota -= freed;
        }
    }

    /// Runs `send`, and again after dropping entries for as long as the server refuses it for lack
    /// of memory. Something else has filled it then, or it does not tell how full it is.
    pub fn until_stored<T>(&self, write: Write, send: impl Fn() -> Result<T>) -> Result<T> {
        let mut deadline = None;
        loop {
            let refusal = match send() {
                Err(error) if is_out_of_memory(&error) => error,
                outcome => return outcome,
            };
            let deadline =
                *deadline.get_or_insert_with(|| Instant::now() + self.client.options().timeout);
            let server = self.client.server_of(write.key)?;
            let sample = self.sample(&server, LARGEST_SAMPLE, None, 64 * MOST_KEYS_SCANNED)?;
            if sample.entries.is_empty() || Instant::now() > deadline {
                return Err(refusal);
            }
            self.drop_idlest(&server, sample, STRIDES_PER_LOOK * STRIDE_BYTES + write.bytes())?;
            self.make_room(write)?;
        }
    }

    fn read_memory(&self, server: &Address) -> Result<ServerMemory> {
        let questions = [Call::keyless("INFO").arg("memory"), Call::keyless("DBSIZE")];
        let mut replies = self.client.ask_each(server, questions)?.into_iter();
        let info: InfoDict = optional(replies.next()).unwrap_or_else(|| InfoDict::new(""));
        let bytes = |field| info.get::<u64>(field).unwrap_or(0);
        let max = Some(bytes("maxmemory")).filter(|&max| max > 0);
        self.limits.note(server, max);
        let evicts = info.get::<String>("maxmemory_policy").is_some_and(|it| it != "noeviction");
        Ok(ServerMemory {
            used: bytes("used_memory").saturating_sub(bytes("mem_not_counted_for_evict")) as f64,
            max: max.map(|max| max as f64),
            keys: optional(replies.next()),
            is_a_cache: evicts && !self.client.options().allows_eviction,
        })
    }

    /// `all_keys` is the number of keys in the server's database.
    fn sample(
        &self,
        server: &Address,
        size: usize,
        all_keys: Option<u64>,
        most_scanned: u64,
    ) -> Result<Sample> {
        let (found, scanned) = self.find_keys(server, size, most_scanned)?;
        let found_per_key = found.len() as f64 / found.len().clamp(1, size) as f64;
        let keys = Vec::from_iter(found.into_iter().take(size));
        // Neither command counts as a use of the key.
        let questions = keys
            .iter()
            .flat_map(|key| [Call::keyless("OBJECT").arg("IDLETIME").arg(key), usage_of(key)]);
        let mut replies = self.client.ask_each(server, questions)?.into_iter();
        let mut are_sizes_known = true;
        let mut entries = Vec::new();
        for key in keys {
            let idle: u64 = optional(replies.next()).unwrap_or(0);
            let bytes = match replies.next() {
                Some(Value::Int(bytes)) => bytes as usize,
                Some(Value::Nil) => continue,
                _ => {
                    are_sizes_known = false;
                    key.len() + ENTRY_OVERHEAD
                }
            };
            entries.push((idle, key, bytes as f64));
        }
        entries.sort_by_key(|&(idle, ..)| std::cmp::Reverse(idle));
        let scale = match scanned {
            Some(scanned) => all_keys.map(|all| (all as f64 / scanned as f64).max(1.0)),
            None => Some(1.0),
        };
        let bytes: f64 = entries.iter().map(|&(.., bytes)| bytes).sum();
        Ok(Sample {
            entries: entries.into_iter().map(|(_, key, bytes)| (key, bytes)).collect(),
            table_bytes: scale
                .filter(|_| are_sizes_known)
                .map(|scale| scale * found_per_key * bytes),
        })
    }

    /// Scans from a random place. Also gives about how many keys it went through, unless that was all.
    fn find_keys(
        &self,
        server: &Address,
        wanted: usize,
        most_scanned: u64,
    ) -> Result<(HashSet<Vec<u8>>, Option<u64>)> {
        let (pattern, mut found) = (pattern_for(self.stem), HashSet::new());
        let (mut cursor, mut scanned, mut has_wrapped) = (random::token()[0] >> 33, 0, false);
        while scanned == 0 || found.len() < wanted && scanned < most_scanned {
            let count = if scanned == 0 { 2 * wanted as u64 } else { KEYS_PER_STEP };
            let step = Call::keyless("SCAN").arg(cursor).arg("MATCH").arg(&pattern);
            let reply = self.client.ask_each(server, [step.arg("COUNT").arg(count)])?.pop();
            let Some((next, keys)) = optional::<(u64, Vec<Vec<u8>>)>(reply) else { break };
            cursor = next;
            if cursor == 0 && !has_wrapped {
                // A step that the end cut short would spoil the estimate, so start afresh.
                (found, scanned, has_wrapped) = (HashSet::new(), 0, true);
                continue;
            }
            found.extend(keys);
            scanned += count;
            if cursor == 0 {
                return Ok((found, None));
            }
        }
        Ok((found, Some(scanned.max(1))))
    }

    /// Gives the bytes that it freed.
    fn drop_idlest(&self, server: &Address, sample: Sample, wanted: f64) -> Result<f64> {
        let most = sample.entries.len().div_ceil(SAMPLES_PER_VICTIM);
        let (mut freed, mut unlinks) = (0.0, Vec::new());
        for (key, bytes) in sample.entries.iter().take(most) {
            if freed < wanted {
                freed += bytes;
                unlinks.push(Call::new("UNLINK", key));
            }
        }
        let replies = self.client.ask_each(server, unlinks)?;
        let dropped = replies.iter().filter(|&reply| *reply == Value::Int(1)).count();
        // The count is only a statistic, and its own server may be full or away.
        let count = Call::new("HINCRBY", self.counter).arg("count").arg(dropped);
        let _ = self.client.call::<()>(&count);
        Ok(freed)
    }
}

/// The bytes that these keys take together. `None` when a server does not tell.
pub fn bytes_of(client: &Client, keys: &[Vec<u8>]) -> Result<Option<u64>> {
    let mut questions = BTreeMap::<_, Vec<_>>::new();
    for key in keys {
        questions.entry(client.server_of(key)?).or_default().push(usage_of(key));
    }
    let mut replies = Vec::new();
    for (server, questions) in questions {
        replies.extend(client.ask_each(&server, questions)?);
    }
    let bytes = |reply| optional::<Option<u64>>(Some(reply)).map(Option::unwrap_or_default);
    Ok(replies.into_iter().map(bytes).sum())
}

/// The most bytes of a value that an evicting table takes. On its way in, it is in memory twice.
pub fn max_value_size(max_memory: f64) -> usize {
    (max_memory / 4.0) as usize
}

fn check_fits(write: Write, max_memory: f64) -> Result<()> {
    let (length, max) = (write.value_length, max_value_size(max_memory));
    if length <= max {
        return Ok(());
    }
    let message = format!(
        "A value of {length} bytes is too large for an evicting table on this Redis, whose \
         maxmemory of {max_memory} bytes allows at most {max}. Raise maxmemory"
    );
    Err(Error::new(ErrorKind::Full, message))
}

fn usage_of(key: &[u8]) -> Call {
    Call::keyless("MEMORY").arg("USAGE").arg(key)
}

/// `None` for what an ACL or the server's policy refuses.
fn optional<T: redis::FromRedisValue>(reply: Option<Value>) -> Option<T> {
    reply.filter(|reply| !matches!(reply, Value::ServerError(_))).and_then(|it| decode(it).ok())
}
