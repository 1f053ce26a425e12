//! Locks and semaphores on Redis.
//!
//! Each hold has a weight, and a hold is granted while the sum of weights stays within a limit. A
//! bound hold is a lease. Waiters form a ticket queue, and each is woken on a pub/sub channel of its
//! own. `lua/state.lua` keeps the locks, and `lua/wait_queue.lua` the waiters.

mod keys;
mod lock;
mod record;
mod report;
mod scripts;
mod survey;
mod waiter;

pub use keys::LockKeys;
pub use lock::RedisLock;
pub use survey::FoundLocks;
pub use waiter::awaited_stems;
