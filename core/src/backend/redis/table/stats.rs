//! A table's figures, worked out from a scan of its keys.

use super::eviction;
use crate::backend::redis::client::Client;
use crate::table::TableStats;
use crate::{Result, value};

/// The bytes in use are estimated from this many entries.
const ENTRIES_MEASURED: usize = 1000;

#[derive(Clone, Default)]
pub struct KeySample {
    entries: u64,
    measured: Vec<Vec<u8>>,
}

impl KeySample {
    pub fn add(&mut self, key: &[u8]) {
        self.entries += 1;
        if self.measured.len() < ENTRIES_MEASURED {
            self.measured.push(key.to_vec());
        }
    }

    /// As an object that does not evict sees them.
    pub fn stats(
        &self,
        client: &Client,
        limits: Option<&[u64]>,
        evictions: Option<u64>,
    ) -> Result<TableStats> {
        let scale = self.entries as f64 / self.measured.len().max(1) as f64;
        Ok(TableStats {
            entries: self.entries,
            size: None,
            used: eviction::bytes_of(client, &self.measured)?.map(|it| (it as f64 * scale) as u64),
            limit: limits.map(|it| it.iter().sum()),
            evictions: Some(evictions.unwrap_or(0)),
            hits: None,
            misses: None,
            max_value_size: value::MAX_SIZE as u64,
        })
    }
}

/// Each server's `maxmemory`. `None` when one has no limit, or does not tell.
pub fn memory_limits(client: &Client) -> Result<Option<Vec<u64>>> {
    Ok(client.servers()?.iter().map(|it| it.max_memory.filter(|&max| max > 0)).collect())
}
