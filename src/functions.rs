//! The `rsipc_*` functions.

use rsipc_core::inventory::InspectQuery;
use rsipc_core::name::Name;
use rsipc_core::transfer::Move;
use rsipc_core::{Error, Result, signals, time};

use crate::engine::values::{entries, transcode};
use crate::engine::{
    Array, Callable, Function, ZendHashTable, argument_type_error, end_request, functions, list,
    open_backend, set_wait_hook,
};
use crate::inventory;

pub fn all() -> Vec<Function> {
    functions! {
        function rsipc_inspect(
            backend: Option<&[u8]> = null,
            holds: bool = true,
            filter: &[u8] = "",
            limit: Option<i64> = null,
            lockPrefixes: Option<&ZendHashTable> = null,
            queues: Option<&ZendHashTable> = null,
            estimate: bool = false,
        ) => inspect;
        function rsipc_namespace(backend: Option<&[u8]> = null)
            => |backend| Ok(inventory::namespace(&*open_backend(backend)?));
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

fn inspect(
    backend: Option<&[u8]>,
    with_holds: bool,
    filter: &[u8],
    limit: Option<i64>,
    lock_prefixes: Option<&ZendHashTable>,
    queues: Option<&ZendHashTable>,
    may_estimate: bool,
) -> Result<Array> {
    let limit = limit.map(usize::try_from).transpose();
    let queue = |name: &Vec<u8>| {
        Name::new(name)
            .map_err(|error| Error::invalid("queues", format!("has a name that {error}")))
    };
    let query = InspectQuery {
        skips_holds: !with_holds,
        filter: filter.into(),
        limit: limit.map_err(|_| Error::invalid("limit", "must be 0 or more, or null"))?,
        lock_prefixes: strings("lockPrefixes", lock_prefixes)?,
        queues: strings("queues", queues)?.iter().map(queue).collect::<Result<_>>()?,
        may_estimate,
    };
    let backend = open_backend(backend)?;
    Ok(inventory::describe(&backend, backend.inspect(&query)?))
}

fn strings(argument: &'static str, given: Option<&ZendHashTable>) -> Result<Vec<Vec<u8>>> {
    let values = given.into_iter().flat_map(entries);
    let strings = values.map(|(_, it)| it.dereference().zend_str().map(|it| it.as_bytes().into()));
    let all: Option<_> = strings.collect();
    all.ok_or_else(|| argument_type_error(argument, "must contain only strings"))
}
