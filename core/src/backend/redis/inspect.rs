//! What an operator sees of a namespace, and the removal of damaged keys.

use std::collections::BTreeSet;

use super::census::Census;
use super::client::Call;
use super::handle::Redis;
use super::locks::LockKeys;
use super::queue::{self, QueueKeys};
use super::{atomic, limiter, storage, table};
use crate::inventory::{Defect, InspectQuery, Inspector, Inventory, Unreadable};
use crate::name::Name;
use crate::sync::LockKind;
use crate::{Error, Result};

impl Inspector for Redis {
    fn inspect(&self, query: &InspectQuery) -> Result<Inventory> {
        let census = Census::take(self, query)?;
        let mut unreadable = self.newer_keys(census.newer_versions)?;
        Ok(Inventory {
            locks: census.locks.read(self, query, LockKind::Lock, &mut unreadable)?,
            semaphores: census.semaphores.read(
                self,
                query,
                LockKind::Semaphore,
                &mut unreadable,
            )?,
            atomics: atomic::inspect(self, census.atomics, &mut unreadable)?,
            tables: table::inspect(self, census.tables)?,
            queues: queue::inspect(self, census.queues, &mut unreadable)?,
            limiters: limiter::inspect(census.limiters),
            servers: self.client().servers()?,
            storage: storage::usage(self.client())?,
            unreadable,
        })
    }

    fn location(&self) -> Option<String> {
        Some(self.namespace().to_owned())
    }

    fn remove_damaged(&self, kind: &str, name: &Name) -> Result<bool> {
        self.remove_damaged_keys(kind, name)
    }
}

impl Redis {
    /// One entry for each later version of the format that has keys under this prefix.
    fn newer_keys(&self, versions: BTreeSet<u32>) -> Result<Vec<Unreadable>> {
        let start = self.keys().start_of_any_version();
        let report = |version| {
            let root = format!("{start}{version}:");
            let message =
                format!("These keys have format version {version}: upgrade rsipc to use them");
            let error = Error::backend(message).with_defect(Defect::Newer);
            Unreadable::new("keys", root.as_bytes(), format!("{root}*"), error)
        };
        versions.into_iter().map(report).collect()
    }

    /// One `UNLINK` commits.
    fn remove_damaged_keys(&self, kind: &str, name: &Name) -> Result<bool> {
        let is_it =
            |it: &Unreadable| it.is_damaged() && it.kind == kind && it.name == name.as_bytes();
        let query =
            InspectQuery { filter: name.as_bytes().into(), ..InspectQuery::listing_no_holds() };
        if !self.inspect(&query)?.unreadable.iter().any(is_it) {
            return Ok(false);
        }
        let keys = match kind {
            "lock" => LockKeys::new(self.keys(), LockKind::Lock, name)?.all().to_vec(),
            "semaphore" => LockKeys::new(self.keys(), LockKind::Semaphore, name)?.all().to_vec(),
            "queue" => QueueKeys::new(self, name).all().to_vec(),
            _ => vec![self.keys().stem(kind, name)],
        };
        self.call(&Call::keyless("UNLINK").arg(keys))
    }
}
