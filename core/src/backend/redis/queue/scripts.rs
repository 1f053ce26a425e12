//! The queue's scripts, each put together from the shared parts and its own file in `lua/`.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::idle::{LEADER_LIFE, LEADER_NOTICE, LONGEST_NAP, NAP_PER_FOLLOWER};
use super::push::{AT_LIMIT, OUT_OF_MEMORY, TOO_LARGE};
use crate::backend::redis::client::Script;
use crate::queue::{WORKER_DIED, WORKER_STALLED, retry};

/// The most jobs that one run of a script works on, other than those that it pushes.
pub const BATCH: usize = 100;
/// About what the server's hashes and sorted sets take for one job.
const OVERHEAD: usize = 200;
/// Milliseconds for which the totals of an empty queue last.
const TOTALS_LIFE: u64 = 7 * 86_400_000;

/// Each part is a file in `lua/`, and the last is the script's body.
macro_rules! scripts {
    ($($name:ident: $($part:literal)+;)*) => {$(
        pub static $name: LazyLock<Script> =
            LazyLock::new(|| assemble(&[$(include_str!(concat!("lua/", $part, ".lua"))),+]));
    )*};
}

scripts! {
    PUSH: "records" "idle" "order" "usage" "push";
    TAKE: "records" "idle" "order" "delivery" "take";
    RENEW: "records" "idle" "order" "delivery" "renew";
    PROGRESS: "records" "idle" "order" "delivery" "progress";
    ANSWER: "records" "idle" "order" "delivery" "answer";
    REQUEUE: "records" "idle" "order" "delivery" "requeue";
    FORGET: "records" "idle" "order" "delivery" "forget";
    CANCEL: "records" "idle" "order" "delivery" "cancel";
    CLEAR: "records" "idle" "order" "delivery" "clear";
    STATUS: "records" "idle" "order" "delivery" "report" "status";
    COUNTS: "records" "idle" "order" "delivery" "report" "counts";
    LIST: "records" "idle" "order" "delivery" "report" "list";
    STATS: "records" "idle" "order" "delivery" "report" "usage" "stats";
    PAUSE: "idle" "pause";
    LEAVE: "idle" "leave";
}

fn assemble(parts: &[&str]) -> Script {
    let (body, helpers) = parts.split_last().expect("a script has a body");
    let (notify, prelude) = (include_str!("../notify.lua"), include_str!("lua/prelude.lua"));
    let main =
        format!("local reply = (function()\n{body}end)()\n{}", include_str!("lua/epilogue.lua"));
    let shared = [&constants(), notify, prelude, &helpers.join("\n")].join("\n");
    Script::new(with_used_functions(&shared, main).leak())
}

/// The server makes a closure of each function on every run, so a script gets only those it names.
/// In the shared parts, a function is a paragraph of its own, with no empty line in it.
fn with_used_functions(shared: &str, main: String) -> String {
    fn words(text: &str) -> Vec<&str> {
        let code = text.lines().filter(|line| !line.trim_start().starts_with("--"));
        let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.filter(|word| !word.is_empty()).collect()
    }
    let mut used: HashSet<_> = words(&main).into_iter().collect();
    let mut paragraphs = vec![&main[..]];
    for paragraph in shared.rsplit("\n\n") {
        let words = words(paragraph);
        if !matches!(words[..], ["local", "function", name, ..] if !used.contains(name)) {
            paragraphs.push(paragraph);
            used.extend(words);
        }
    }
    paragraphs.reverse();
    paragraphs.join("\n")
}

fn constants() -> String {
    let delays = retry::loss_schedule().into_iter().map(|delay| delay.as_micros().to_string());
    let constants = [
        ("BATCH", BATCH.to_string()),
        ("OVERHEAD", OVERHEAD.to_string()),
        ("TOTALS_LIFE", TOTALS_LIFE.to_string()),
        ("LOSS_DELAYS", format!("{{ {} }}", Vec::from_iter(delays).join(", "))),
        ("WORKER_DIED", format!("{WORKER_DIED:?}")),
        ("WORKER_STALLED", format!("{WORKER_STALLED:?}")),
        ("AT_LIMIT", AT_LIMIT.to_string()),
        ("TOO_LARGE", TOO_LARGE.to_string()),
        ("OUT_OF_MEMORY", OUT_OF_MEMORY.to_string()),
        ("LEADER_LIFE", LEADER_LIFE.as_millis().to_string()),
        ("LEADER_NOTICE", LEADER_NOTICE.as_micros().to_string()),
        ("NAP_PER_FOLLOWER", NAP_PER_FOLLOWER.as_micros().to_string()),
        ("LONGEST_NAP", LONGEST_NAP.as_micros().to_string()),
    ];
    constants.map(|(name, value)| format!("local {name} = {value}\n")).concat()
}
