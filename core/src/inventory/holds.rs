//! Locks and semaphores: totals of all, and a list of those that matter most.

use std::cmp::{Ordering, Reverse};
use std::time::Duration;

use super::InspectQuery;
use crate::sync::{Holder, LockKind};

/// A lock or a semaphore that someone holds or awaits.
#[derive(Debug, Default)]
pub struct LockReport {
    /// Ends in [`crate::name::CUT_MARK`] where the back end keeps only the start.
    pub name: Vec<u8>,
    pub holders: Vec<Holder>,
    pub waiters: Vec<WaiterReport>,
}

/// `None` is what the back end does not keep.
#[derive(Clone, Debug, Default)]
pub struct WaiterReport {
    pub pid: Option<u32>,
    pub host: Option<Vec<u8>>,
    pub age: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct HoldTotals {
    pub names: u64,
    pub holders: u64,
    pub waiters: u64,
    pub detached: u64,
    /// Detached holds that will never end by themselves.
    pub without_ttl: u64,
    pub oldest: Option<Duration>,
    /// Names that were left out for their prefix.
    pub others: u64,
    pub is_estimate: bool,
}

/// All of one kind. Its memory grows with the query's limit, and not with the names added.
#[derive(Debug, Default)]
pub struct Holds {
    pub listed: Vec<LockReport>,
    pub totals: HoldTotals,
}

impl LockReport {
    pub fn of_anonymous_waiters(name: Vec<u8>, holders: Vec<Holder>, waiters: usize) -> Self {
        Self { name, holders, waiters: vec![WaiterReport::default(); waiters] }
    }

    fn age(&self) -> Option<Duration> {
        self.holders.iter().filter_map(|holder| holder.age).max()
    }

    fn by_urgency(&self, other: &Self) -> Ordering {
        let urgency = |it: &Self| Reverse((it.waiters.len(), it.age()));
        urgency(self).cmp(&urgency(other)).then_with(|| self.name.cmp(&other.name))
    }
}

impl Holds {
    /// Ignores a name that is free, or that the query does not ask for.
    pub fn add(&mut self, query: &InspectQuery, kind: LockKind, report: LockReport) {
        if report.holders.is_empty() && report.waiters.is_empty() || !query.matches(&report.name) {
            return;
        }
        let totals = &mut self.totals;
        if !query.has_prefix_of(kind, &report.name) {
            totals.others += 1;
            return;
        }
        let detached = report.holders.iter().filter(|holder| holder.detached);
        totals.names += 1;
        totals.holders += report.holders.len() as u64;
        totals.waiters += report.waiters.len() as u64;
        totals.detached += detached.clone().count() as u64;
        totals.without_ttl += detached.filter(|holder| holder.ttl.is_none()).count() as u64;
        totals.oldest = totals.oldest.max(report.age());
        self.listed.push(report);
        if let Some(limit) = query.limit.filter(|&limit| self.listed.len() / 2 > limit) {
            self.listed.select_nth_unstable_by(limit, LockReport::by_urgency);
            self.listed.truncate(limit);
        }
    }

    /// With a limit: the most awaited first, and then the oldest. Otherwise by name.
    pub(super) fn finish(&mut self, query: &InspectQuery) {
        match query.limit {
            Some(_) => self.listed.sort_unstable_by(LockReport::by_urgency),
            None => self.listed.sort_unstable_by(|a, b| a.name.cmp(&b.name)),
        }
        self.listed.truncate(query.limit.unwrap_or(usize::MAX));
        for report in &mut self.listed {
            report.waiters.sort_by_key(|waiter| Reverse(waiter.age));
        }
    }
}
