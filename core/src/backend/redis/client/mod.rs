//! A Redis client for one server, a Sentinel group or a Cluster. It knows nothing of the primitives.
//!
//! From the top down, each layer importing only those below it:
//!
//! | Files | Job |
//! |---|---|
//! | `subscription`, `scan` | Pub/sub and `SCAN`, across failovers |
//! | `handle` | [`Client`]: the way in, made afresh after a fork |
//! | `pipeline`, `replicas`, `subscribers` | Running each call once; `WAIT`; subscribed connections |
//! | `router` | The open connections, and which one a key goes to |
//! | `discovery`, `sentinel`, `cluster` | Finding the masters |
//! | `connection`, `info` | One server: `HELLO`, commands, replies, its set-up |
//! | `call`, `command`, `reply` | What is sent, and what comes back |
//! | `options` | The DSN |
//!
//! The `redis` crate turns arguments into bytes, hashes scripts, and parses redirections, `INFO` and
//! all replies but the simplest.
//!
//! Its connections hide the socket, so they cannot see an idle close, keep one deadline over several
//! steps or stay out of a forked child; and its Sentinel and Cluster clients are built on them.

mod call;
mod cluster;
mod command;
mod connection;
mod discovery;
mod handle;
mod info;
mod options;
mod pipeline;
mod replicas;
mod reply;
mod retry;
mod router;
mod scan;
mod sentinel;
mod slot;
mod subscribers;
mod subscription;

pub use self::call::{Call, REPLY_BUDGET, Script, millis};
pub use self::handle::{CALLS_PER_BATCH, Client};
pub use self::info::MemoryLimits;
pub use self::options::{ClientOptions, has_scheme};
pub use self::pipeline::Pipeline;
pub use self::reply::{as_maybe_run, as_not_run, decode, is_out_of_memory, is_overflow};
pub use self::router::Router;
pub use self::scan::{KeyScan, pattern_for};
pub use self::slot::{hash_tag, number_in_slot, slot, split_at_brace};
pub use self::subscription::Subscription;
pub use crate::net::Address;
