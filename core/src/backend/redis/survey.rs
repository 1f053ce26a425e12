//! Questions to every master: which keys it has, and how it is set up.

use std::collections::BTreeSet;

use redis::Value;

use super::Redis;
use super::call::Call;
use super::link::decode;
use super::scan::Scan;
use crate::Result;
use crate::inventory::ServerReport;

impl Redis {
    /// The names that have a key with a stem of this kind.
    pub fn names(&self, kind: &str) -> Result<BTreeSet<Vec<u8>>> {
        let mut names = BTreeSet::new();
        self.scan(&self.keys().start_of(kind), |key| names.extend(self.keys().name_in(kind, key)))?;
        Ok(names)
    }

    /// Visits each key that starts with `start`, once.
    pub fn scan(&self, start: &str, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let mut scan = Scan::new(start);
        while let Some(keys) = scan.step(self)? {
            keys.iter().for_each(|key| visit(key));
        }
        Ok(())
    }

    pub(super) fn servers(&self) -> Result<Vec<ServerReport>> {
        let link = &mut self.session().link;
        let mut reports = Vec::new();
        for master in link.masters(self.deadline())? {
            let deadline = self.deadline();
            reports.push(link.on(&master, deadline, |open| {
                // An ACL may forbid INFO.
                let info = match open.exchange(&Call::keyless("INFO").arg("memory"), deadline)? {
                    Value::ServerError(_) => String::new(),
                    reply => decode(reply)?,
                };
                let field = |name| info.lines().find_map(|line| line.strip_prefix(name));
                Ok(ServerReport {
                    address: master.to_string(),
                    version: open.fact("version"),
                    eviction_policy: field("maxmemory_policy:").map(str::to_owned),
                    max_memory: field("maxmemory:").and_then(|bytes| bytes.parse().ok()),
                })
            })?);
        }
        Ok(reports)
    }
}
