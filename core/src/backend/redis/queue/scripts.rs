//! The queue's scripts, each put together from the shared parts and its own file in `lua/`.

use std::sync::LazyLock;

use crate::backend::redis::client::Script;
use crate::queue::{WORKER_DIED, WORKER_STALLED, retry};

/// The most jobs that one run of a script works on.
const BATCH: usize = 100;

pub static PUSH: LazyLock<Script> = LazyLock::new(|| assemble("", include_str!("lua/push.lua")));

macro_rules! scripts_that_meet_deliveries {
    ($($name:ident: $file:literal),* $(,)?) => {$(
        pub static $name: LazyLock<Script> =
            LazyLock::new(|| assemble(include_str!("lua/delivery.lua"), include_str!($file)));
    )*};
}

scripts_that_meet_deliveries! {
    TAKE: "lua/take.lua",
    RENEW: "lua/renew.lua",
    PROGRESS: "lua/progress.lua",
    ANSWER: "lua/answer.lua",
    STATUS: "lua/status.lua",
    COUNTS: "lua/counts.lua",
    FAILED: "lua/failed.lua",
    REQUEUE: "lua/requeue.lua",
    FORGET: "lua/forget.lua",
    CLEAR: "lua/clear.lua",
}

fn assemble(helpers: &str, body: &str) -> Script {
    let delays = retry::loss_schedule().into_iter().map(|delay| delay.as_micros().to_string());
    let delays = Vec::from_iter(delays).join(", ");
    let constants = format!(
        "local BATCH, LOSS_DELAYS = {BATCH}, {{ {delays} }}\n\
         local WORKER_DIED, WORKER_STALLED = {WORKER_DIED:?}, {WORKER_STALLED:?}\n"
    );
    let (notify, prelude) = (include_str!("../notify.lua"), include_str!("lua/prelude.lua"));
    Script::new([&constants, notify, prelude, helpers, body].concat().leak())
}
