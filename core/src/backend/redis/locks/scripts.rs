//! The scripts of locks and semaphores, each put together from the shared parts and its own file.

use std::sync::LazyLock;

use crate::backend::redis::client::Script;

/// The weight of an exclusive hold: more than any number of others add up to.
pub const EXCLUSIVE_WEIGHT: u64 = 1 << 40;

/// The most expired holds, and the most waiters, that one run of a script works on.
const BATCH: usize = 64;

pub static ACQUIRE: LazyLock<Script> = LazyLock::new(|| {
    assemble(include_str!("lua/acquire_fast.lua"), include_str!("lua/acquire.lua"))
});
pub static RELEASE: LazyLock<Script> = LazyLock::new(|| {
    assemble(include_str!("lua/release_fast.lua"), include_str!("lua/release.lua"))
});

macro_rules! scripts {
    ($($name:ident: $file:literal),* $(,)?) => {$(
        pub static $name: LazyLock<Script> = LazyLock::new(|| assemble("", include_str!($file)));
    )*};
}

scripts! {
    CANCEL_WAIT: "lua/cancel_wait.lua",
    REFRESH: "lua/refresh.lua",
    WEIGHT: "lua/weight.lua",
    UPGRADE: "lua/upgrade.lua",
    DOWNGRADE: "lua/downgrade.lua",
    FENCE: "lua/fence.lua",
    FORCE: "lua/force.lua",
    HOLDERS: "lua/holders.lua",
    WAITERS: "lua/waiters.lua",
}

/// A fast path comes before the shared functions, because each run pays for defining them.
fn assemble(fast_path: &str, body: &str) -> Script {
    let constants = format!("local EXCLUSIVE_WEIGHT, BATCH = {EXCLUSIVE_WEIGHT}, {BATCH}\n");
    let (state, wait_queue) = (include_str!("lua/state.lua"), include_str!("lua/wait_queue.lua"));
    Script::new(
        [fast_path, &constants, include_str!("../notify.lua"), state, wait_queue, body]
            .concat()
            .leak(),
    )
}
