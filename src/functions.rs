//! The `rsipc_*` functions.

use rsipc_core::Result;
use rsipc_core::inventory::{Defect, InspectScope, LockReport, ServerReport, Unreadable};
use rsipc_core::name::Name;
use rsipc_core::sync::LockKind;
use rsipc_core::transfer::Move;
use rsipc_core::{signals, time};

use crate::classes::lock_object::describe;
use crate::classes::{queue_reports, table};
use crate::engine::values::transcode;
use crate::engine::{
    Array, Callable, Function, Output, Zval, end_request, functions, list, open_backend, record,
    set_wait_hook,
};

pub fn all() -> Vec<Function> {
    functions! {
        function rsipc_inspect(backend: Option<&[u8]> = null, holds: bool = true) => inspect;
        function rsipc_remove_damaged(kind: &[u8], name: &[u8], backend: Option<&[u8]> = null)
            => remove_damaged;
        function rsipc_move_queue(name: &[u8], backend: &[u8], to: &[u8], timeout: f64)
            => move_queue;
        function rsipc_on_wait(sleep: Option<Callable>) => on_wait;
        function rsipc_end_request() => end_request;
        function rsipc_ignored_signals() => ignored_signals;
    }
}

fn on_wait(sleep: Option<Callable>) -> Result<()> {
    set_wait_hook(sleep);
    Ok(())
}

fn ignored_signals() -> Result<Array> {
    Ok(list(signals::ignored_at_start().iter().map(|&signal| i64::from(signal))))
}

fn remove_damaged(kind: &[u8], name: &[u8], backend: Option<&[u8]>) -> Result<bool> {
    open_backend(backend)?.remove_damaged(&String::from_utf8_lossy(kind), &Name::new(name)?)
}

fn move_queue(name: &[u8], from: &[u8], to: &[u8], timeout: f64) -> Result<i64> {
    let (name, timeout) = (Name::new(name)?, time::span("timeout", Some(timeout))?);
    let (from, to) = (open_backend(Some(from))?, open_backend(Some(to))?);
    let transcode =
        &|payload: &[u8]| transcode(payload, from.payload_format(), to.payload_format());
    Ok(Move { name: &name, from: &from, to: &to, timeout, transcode }.run()? as i64)
}

fn inspect(backend: Option<&[u8]>, with_holds: bool) -> Result<Array> {
    let scope = if with_holds { InspectScope::Everything } else { InspectScope::WithoutHolds };
    let inventory = open_backend(backend)?.inspect(scope)?;
    let atomics =
        inventory.atomics.into_iter().map(|it| named(it.name, [("value", it.value.into_zval())]));
    let tables = inventory.tables.into_iter().map(|it| named(it.name, table::describe(it.stats)));
    let queues =
        inventory.queues.into_iter().map(|it| named(it.name, queue_reports::describe(it.counts)));
    let limiters = inventory
        .limiters
        .into_iter()
        .map(|it| named(it.name, [("keys", it.keys.into_zval()), ("size", it.size.into_zval())]));
    Ok(record([
        ("locks", holds(LockKind::Lock, inventory.locks)),
        ("semaphores", holds(LockKind::Semaphore, inventory.semaphores)),
        ("atomics", list(atomics).into_zval()),
        ("tables", list(tables).into_zval()),
        ("queues", list(queues).into_zval()),
        ("limiters", list(limiters).into_zval()),
        ("servers", list(inventory.servers.into_iter().map(server)).into_zval()),
        ("unreadable", list(inventory.unreadable.into_iter().map(unreadable)).into_zval()),
    ]))
}

fn unreadable(Unreadable { kind, name, location, error }: Unreadable) -> Array {
    let cause = match error.defect() {
        Some(Defect::Damaged) => "damaged",
        Some(Defect::Newer) => "newer",
        Some(Defect::Elsewhere) | None => "inaccessible",
    };
    let text = |text: &str| text.as_bytes().to_vec().into_zval();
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
        ("address", report.address.into_bytes().into_zval()),
        ("version", report.version.into_bytes().into_zval()),
        ("evictionPolicy", report.eviction_policy.map(String::into_bytes).into_zval()),
        ("maxMemory", report.max_memory.into_zval()),
    ])
}

fn holds(kind: LockKind, reports: Vec<LockReport>) -> Zval {
    let entry = |LockReport { name, holders, waiters }| {
        named(
            name,
            [("holders", describe(kind, holders).into_zval()), ("waiters", waiters.into_zval())],
        )
    };
    list(reports.into_iter().map(entry)).into_zval()
}

fn named(name: Vec<u8>, fields: impl IntoIterator<Item = (&'static str, Zval)>) -> Array {
    record([("name", name.into_zval())].into_iter().chain(fields))
}
