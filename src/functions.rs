//! The `rsipc_*` functions.

use rsipc_core::Result;
use rsipc_core::hold::Kind;
use rsipc_core::inventory::{HoldsReport, ServerReport};

use crate::classes::holding::describe;
use crate::classes::{queue, table};
use crate::engine::{
    Array, Callable, Function, Output, Zval, functions, list, open_backend, record, set_wait_hook,
};

pub fn all() -> Vec<Function> {
    functions! {
        function rsipc_inspect(backend: Option<&[u8]> = null) => inspect;
        function rsipc_on_wait(sleep: Option<Callable>) => on_wait;
    }
}

fn on_wait(sleep: Option<Callable>) -> Result<()> {
    set_wait_hook(sleep);
    Ok(())
}

fn inspect(backend: Option<&[u8]>) -> Result<Array> {
    let inventory = open_backend(backend)?.inspect()?;
    let atomics =
        inventory.atomics.into_iter().map(|it| named(it.name, [("value", it.value.into_zval())]));
    let tables = inventory.tables.into_iter().map(|it| named(it.name, table::describe(it.stats)));
    let queues = inventory.queues.into_iter().map(|it| named(it.name, queue::describe(it.counts)));
    Ok(record([
        ("locks", holds(Kind::Lock, inventory.locks)),
        ("semaphores", holds(Kind::Semaphore, inventory.semaphores)),
        ("atomics", list(atomics).into_zval()),
        ("tables", list(tables).into_zval()),
        ("queues", list(queues).into_zval()),
        ("servers", list(inventory.servers.into_iter().map(server)).into_zval()),
    ]))
}

fn server(report: ServerReport) -> Array {
    record([
        ("address", report.address.into_bytes().into_zval()),
        ("version", report.version.into_bytes().into_zval()),
        ("evictionPolicy", report.eviction_policy.map(String::into_bytes).into_zval()),
        ("maxMemory", report.max_memory.into_zval()),
    ])
}

fn holds(kind: Kind, reports: Vec<HoldsReport>) -> Zval {
    let entry = |HoldsReport { name, holders, waiters }| {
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
