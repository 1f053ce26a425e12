//! How full each server is, and whether it keeps its data through a restart.

use redis::InfoDict;

use super::client::{Call, Client, decode};
use crate::Result;
use crate::inventory::StorageReport;

/// Leaves out a server that would not tell.
pub fn usage(client: &Client) -> Result<Vec<StorageReport>> {
    let mut reports = Vec::new();
    for server in client.masters()? {
        let replies = client.ask_each(&server, [Call::keyless("INFO").arg("memory")])?;
        let info = replies.into_iter().find_map(|reply| decode::<InfoDict>(reply).ok());
        let number = |field| info.as_ref()?.get::<u64>(field);
        let Some(used) = number("used_memory") else { continue };
        let used = used.saturating_sub(number("mem_not_counted_for_evict").unwrap_or(0));
        let limit = number("maxmemory").filter(|&limit| limit > 0);
        let free = limit.map(|limit| limit.saturating_sub(used));
        let location = server.to_string();
        reports.push(StorageReport { kind: "redis", location, used, limit, free });
    }
    Ok(reports)
}

/// Whether every master writes a log or snapshots. `None` when one would not tell.
pub fn is_durable(client: &Client) -> Result<Option<bool>> {
    let mut verdict = Some(true);
    for server in client.masters()? {
        let ask =
            |call| client.ask_each(&server, [call]).map(|mut it| it.pop().unwrap_or_default());
        let info = decode::<InfoDict>(ask(Call::keyless("INFO").arg("persistence"))?).ok();
        let has_log = info.and_then(|info| info.get::<u8>("aof_enabled")).map(|flag| flag != 0);
        if has_log == Some(true) {
            continue;
        }
        let setting = decode::<(String, String)>(ask(
            Call::keyless("CONFIG").arg(["GET", "save"].as_slice())
        )?);
        match (has_log, setting.ok().map(|(_, schedule)| !schedule.is_empty())) {
            (_, Some(true)) => {}
            (Some(_), Some(false)) => return Ok(Some(false)),
            _ => verdict = None,
        }
    }
    Ok(verdict)
}
