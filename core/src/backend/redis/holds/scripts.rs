//! The scripts of locks and semaphores, each put together from the shared parts and its own file.

use std::sync::LazyLock;

use crate::backend::redis::call::Script;

/// The weight of an exclusive hold: more than any number of others add up to.
pub const WHOLE: u64 = 1 << 40;

/// The most lapsed holds, and the most waiters, that one run of a script works on.
const BATCH: usize = 64;

pub static TAKE: LazyLock<Script> =
    LazyLock::new(|| assemble(include_str!("lua/take_idle.lua"), include_str!("lua/take.lua")));
pub static RELEASE: LazyLock<Script> = LazyLock::new(|| {
    assemble(include_str!("lua/release_idle.lua"), include_str!("lua/release.lua"))
});

macro_rules! scripts {
    ($($name:ident: $file:literal),* $(,)?) => {$(
        pub static $name: LazyLock<Script> = LazyLock::new(|| assemble("", include_str!($file)));
    )*};
}

scripts! {
    LEAVE: "lua/leave.lua",
    REFRESH: "lua/refresh.lua",
    WEIGH: "lua/weigh.lua",
    UPGRADE: "lua/upgrade.lua",
    DOWNGRADE: "lua/downgrade.lua",
    FENCE: "lua/fence.lua",
    FORCE: "lua/force.lua",
    HOLDERS: "lua/holders.lua",
    WAITERS: "lua/waiters.lua",
}

/// A shortcut comes first, because each run defines the shared functions anew.
fn assemble(shortcut: &str, body: &str) -> Script {
    let constants = format!("local WHOLE, BATCH = {WHOLE}, {BATCH}\n");
    let (holds, line) = (include_str!("lua/holds.lua"), include_str!("lua/line.lua"));
    Script::new(
        [shortcut, &constants, include_str!("../announce.lua"), holds, line, body].concat().leak(),
    )
}
