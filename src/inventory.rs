//! The arrays in which `rsipc_inspect()` describes a namespace.

use rsipc_core::backend::Backend;
use rsipc_core::capability::Capability;
use rsipc_core::inventory::{
    Defect, HoldTotals, Inventory, LockReport, QueueReport, ServerReport, StorageReport,
    Unreadable, WaiterReport,
};
use rsipc_core::sync::LockKind;

use crate::classes::{lock_object, queue_reports, table};
use crate::engine::{Array, Output, Zval, list, record};

pub fn describe(backend: &Backend, inventory: Inventory) -> Array {
    let atomics =
        inventory.atomics.into_iter().map(|it| named(it.name, [("value", it.value.into_zval())]));
    let tables = inventory.tables.into_iter().map(|it| named(it.name, table::describe(it.stats)));
    let limiters = inventory
        .limiters
        .into_iter()
        .map(|it| named(it.name, [("keys", it.keys.into_zval()), ("size", it.size.into_zval())]));
    let (locks, semaphores) = (inventory.locks, inventory.semaphores);
    let totals = [("locks", totals(locks.totals)), ("semaphores", totals(semaphores.totals))];
    record([
        ("locks", holds(LockKind::Lock, locks.listed)),
        ("semaphores", holds(LockKind::Semaphore, semaphores.listed)),
        ("atomics", list(atomics).into_zval()),
        ("tables", list(tables).into_zval()),
        ("queues", list(inventory.queues.into_iter().map(queue)).into_zval()),
        ("limiters", list(limiters).into_zval()),
        ("servers", list(inventory.servers.into_iter().map(server)).into_zval()),
        ("unreadable", list(inventory.unreadable.into_iter().map(unreadable)).into_zval()),
        ("namespace", namespace(backend).into_zval()),
        ("storage", list(inventory.storage.into_iter().map(storage)).into_zval()),
        ("totals", record(totals).into_zval()),
    ])
}

pub fn namespace(backend: &Backend) -> Array {
    let capabilities = Capability::ALL.iter().filter(|&&it| backend.capabilities().has(it));
    record([
        ("dsn", text(&backend.name())),
        ("scheme", text(backend.scheme())),
        ("location", text(&backend.location())),
        ("capabilities", list(capabilities.map(|it| it.key())).into_zval()),
    ])
}

fn holds(kind: LockKind, reports: Vec<LockReport>) -> Zval {
    let waiter = |WaiterReport { pid, host, age }| {
        record([("pid", pid.into_zval()), ("host", host.into_zval()), ("age", age.into_zval())])
    };
    let entry = |LockReport { name, holders, waiters }| {
        let fields = [
            ("holders", lock_object::describe(kind, holders).into_zval()),
            ("waiters", waiters.len().into_zval()),
            ("waiting", list(waiters.into_iter().map(waiter)).into_zval()),
        ];
        named(name, fields)
    };
    list(reports.into_iter().map(entry)).into_zval()
}

fn totals(totals: HoldTotals) -> Zval {
    let fields = [
        ("names", totals.names.into_zval()),
        ("holders", totals.holders.into_zval()),
        ("waiters", totals.waiters.into_zval()),
        ("detached", totals.detached.into_zval()),
        ("withoutTtl", totals.without_ttl.into_zval()),
        ("oldest", totals.oldest.into_zval()),
        ("others", totals.others.into_zval()),
        ("estimated", totals.is_estimate.into_zval()),
    ];
    record(fields).into_zval()
}

fn queue(report: QueueReport) -> Array {
    let stats = queue_reports::beyond_counts(report.stats.unwrap_or_default())
        .map(|(key, value)| (key, report.stats.map_or_else(Zval::new, |_| value)));
    let own = [
        ("fill", report.fill.map(|fill| fill.min(1.0)).into_zval()),
        ("workers", report.workers.into_zval()),
        ("durable", report.is_durable.into_zval()),
    ];
    named(report.name, queue_reports::describe(report.counts).into_iter().chain(stats).chain(own))
}

fn storage(report: StorageReport) -> Array {
    record([
        ("kind", text(report.kind)),
        ("location", text(&report.location)),
        ("used", report.used.into_zval()),
        ("limit", report.limit.into_zval()),
        ("free", report.free.into_zval()),
    ])
}

fn unreadable(Unreadable { kind, name, location, error }: Unreadable) -> Array {
    let cause = match error.defect() {
        Some(Defect::Damaged) => "damaged",
        Some(Defect::Newer) => "newer",
        Some(Defect::Elsewhere) | None => "inaccessible",
    };
    named(
        name,
        [
            ("kind", text(kind)),
            ("location", location.into_zval()),
            ("cause", text(cause)),
            ("error", text(error.message())),
        ],
    )
}

fn server(report: ServerReport) -> Array {
    record([
        ("address", text(&report.address)),
        ("version", text(&report.version)),
        ("evictionPolicy", report.eviction_policy.map(String::into_bytes).into_zval()),
        ("maxMemory", report.max_memory.into_zval()),
    ])
}

fn named(name: Vec<u8>, fields: impl IntoIterator<Item = (&'static str, Zval)>) -> Array {
    record([("name", name.into_zval())].into_iter().chain(fields))
}

fn text(text: &str) -> Zval {
    text.as_bytes().into_zval()
}
