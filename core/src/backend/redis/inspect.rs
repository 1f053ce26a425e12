//! What an operator sees of a namespace, and the removal of damaged keys.

use std::collections::BTreeSet;

use super::client::Call;
use super::handle::Redis;
use super::locks::{self, LockKeys};
use super::queue::{self, QueueKeys};
use super::{atomic, limiter, table};
use crate::inventory::{Defect, InspectScope, Inspector, Inventory, Unreadable};
use crate::name::Name;
use crate::sync::LockKind;
use crate::{Error, Result};

impl Inspector for Redis {
    fn inspect(&self, scope: InspectScope) -> Result<Inventory> {
        let mut unreadable = self.newer_keys()?;
        let mut holds = |kind| match scope {
            InspectScope::Everything => locks::inspect(self, kind, &mut unreadable),
            InspectScope::WithoutHolds => Ok(Vec::new()),
        };
        Ok(Inventory {
            locks: holds(LockKind::Lock)?,
            semaphores: holds(LockKind::Semaphore)?,
            atomics: atomic::inspect(self, &mut unreadable)?,
            tables: table::inspect(self)?,
            queues: queue::inspect(self, &mut unreadable)?,
            limiters: limiter::inspect(self)?,
            servers: self.client().servers()?,
            unreadable,
        })
    }

    fn remove_damaged(&self, kind: &str, name: &Name) -> Result<bool> {
        self.remove_damaged_keys(kind, name)
    }
}

impl Redis {
    /// One entry for each later version of the format that has keys under this prefix.
    fn newer_keys(&self) -> Result<Vec<Unreadable>> {
        let (start, mut versions) = (self.keys().start_of_any_version(), BTreeSet::new());
        self.scan(start, |key| versions.extend(self.keys().newer_version_in(key)))?;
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
        if !self.inspect(InspectScope::Everything)?.unreadable.iter().any(is_it) {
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
