//! Questions to every master: which keys it has, and how it is set up.

use std::collections::BTreeSet;

use super::Redis;
use super::call::Call;
use super::holds::HoldKeys;
use super::queue::QueueKeys;
use super::scan::Scan;
use crate::inventory::Inspector;
use crate::inventory::{Defect, ServerReport, Unreadable};
use crate::name::Name;
use crate::sync::LockKind;
use crate::{Error, Result};

/// Keeps the error of keys that cannot be read for the report. Any other concerns the whole server.
pub fn unless_damaged<T>(
    outcome: Result<T>,
    (kind, name, stem): (&'static str, &[u8], &[u8]),
    unreadable: &mut Vec<Unreadable>,
) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.defect().is_some() => {
            unreadable.push(Unreadable::new(kind, name, [stem, b"*"].concat(), error)?);
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

impl Redis {
    /// The names that have a key with a stem of this kind.
    pub fn names(&self, kind: &str) -> Result<BTreeSet<Vec<u8>>> {
        let mut names = BTreeSet::new();
        self.scan(&self.keys().start_of(kind), |key| names.extend(self.keys().name_in(kind, key)))?;
        names.retain(|name| Name::new(name).is_ok());
        Ok(names)
    }

    /// One entry for each later version of the format that has keys under this prefix.
    pub(super) fn newer_keys(&self) -> Result<Vec<Unreadable>> {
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
    pub(super) fn remove_damaged_keys(&self, kind: &str, name: &Name) -> Result<bool> {
        let is_it =
            |it: &Unreadable| it.is_damaged() && it.kind == kind && it.name == name.as_bytes();
        if !self.inspect()?.unreadable.iter().any(is_it) {
            return Ok(false);
        }
        let keys = match kind {
            "lock" => HoldKeys::new(self.keys(), LockKind::Lock, name)?.all().to_vec(),
            "semaphore" => HoldKeys::new(self.keys(), LockKind::Semaphore, name)?.all().to_vec(),
            "queue" => QueueKeys::new(self, name).all().to_vec(),
            _ => vec![self.keys().stem(kind, name)],
        };
        self.call(&Call::keyless("UNLINK").arg(keys))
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
                let info = open.read_info(deadline)?;
                Ok(ServerReport {
                    address: master.to_string(),
                    version: open.fact("version"),
                    eviction_policy: info.eviction_policy,
                    max_memory: info.max_memory,
                })
            })?);
        }
        Ok(reports)
    }
}
