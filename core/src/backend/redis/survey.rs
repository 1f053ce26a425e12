//! Questions to every master: which keys it has, and how it is set up.

use std::collections::BTreeSet;

use redis::Value;

use super::Redis;
use super::call::Call;
use super::link::decode;
use crate::Result;
use crate::inventory::ServerReport;

const KEYS_PER_STEP: usize = 1000;

impl Redis {
    /// The names that have a key with a stem of this kind.
    pub fn names(&self, kind: &str) -> Result<BTreeSet<Vec<u8>>> {
        let mut names = BTreeSet::new();
        self.scan(&self.keys().start_of(kind), |key| names.extend(self.keys().name_in(kind, key)))?;
        Ok(names)
    }

    /// Visits each key that starts with `start`, perhaps more than once. `visit` must not use `self`.
    pub fn scan(&self, start: &str, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let escape = |c| "*?[]\\".contains(c).then_some('\\').into_iter().chain([c]);
        let pattern: String = start.chars().flat_map(escape).chain(['*']).collect();
        let link = &mut self.session().link;
        for master in link.masters(self.deadline())? {
            let mut cursor = 0;
            loop {
                let step = Call::keyless("SCAN").arg(cursor).arg("MATCH").arg(&pattern);
                let (step, deadline) = (step.arg("COUNT").arg(KEYS_PER_STEP), self.deadline());
                let (next, keys): (u64, Vec<Vec<u8>>) =
                    link.on(&master, deadline, |open| open.ask(&step, deadline))?;
                keys.iter().for_each(|key| visit(key));
                cursor = next;
                if cursor == 0 {
                    break;
                }
            }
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
