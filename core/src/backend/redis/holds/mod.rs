//! Locks and semaphores on Redis. A hold has a weight, and stands while the weights fit a limit.
//!
//! `lua/holds.lua` keeps the holds and `lua/line.lua` the waiters. docs/formats/redis.md has the keys.

mod draft;
mod keys;
mod place;
mod report;
mod scripts;
mod seat;

pub use draft::this_process;
pub use keys::HoldKeys;
pub use report::inspect;
pub use seat::RedisLock;
