//! The lock table: all locks and semaphores of a namespace, in one segment. It is lock-free, so a
//! stopped process blocks others only by what it holds.
//!
//! Each name in use has a *slot*, and each hold or wait has a *record*. An acquire fills a record
//! that only its process may write, and commits with a compare-and-swap that puts the record in the
//! slot's head. A release commits by marking the record ended, and leaves the head alone.
//!
//! Each module uses only those above it in this list.
//!
//! | Module | Job |
//! |---|---|
//! | `record/`, `slot.rs` | The two structs in shared memory |
//! | `storage/` | Where they are in the segment, and how it grows |
//! | `version1.rs`, `predecessor.rs` | Reading the earlier format |
//! | `holders.rs` | Who holds a slot, and reaping the holds of the dead and the expired |
//! | `pool.rs` | Allocating records |
//! | `wait_queue.rs`, `deadlock.rs` | The order of waiters, their sleep, and cycles among them |
//! | `index/` | From a name to its slot |
//! | `table.rs` | One process's handle on all that |
//! | `migrate.rs`, `open.rs`, `report.rs` | Opening the table, and listing what is in it |
//! | `lock/` | One lock or semaphore object: acquire and release |

mod deadlock;
mod death_watch;
mod holders;
mod index;
mod lock;
mod migrate;
mod open;
mod pool;
mod predecessor;
mod record;
mod report;
mod slot;
mod storage;
mod table;
mod version1;
mod wait_queue;

pub use lock::ShmLock;
pub use open::{FILE, LockTables};
pub use report::report;
