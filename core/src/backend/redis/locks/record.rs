//! A hold's record as the client writes it: undated, since only the server's clock counts.

use std::cell::RefCell;
use std::time::Duration;

use crate::backend::redis::client::millis;
use crate::os::fork::Epoch;
use crate::os::random;

const ID_BYTES: usize = 16;

/// `lua/state.lua` reads the record.
pub struct HoldRecord {
    pub bytes: Vec<u8>,
    owner_at: usize,
}

thread_local! {
    /// The pid and the host name, read again after a fork.
    static PROCESS: RefCell<(Epoch, Vec<u8>)> = RefCell::new(read_process());
}

fn read_process() -> (Epoch, Vec<u8>) {
    let (pid, system) = (std::process::id().to_le_bytes(), rustix::system::uname());
    (Epoch::current(), [&pid, system.nodename().to_bytes()].concat())
}

impl HoldRecord {
    pub fn new(weight: u64, lease: Option<Duration>, ttl: Option<Duration>, owner: &[u8]) -> Self {
        let (since, fence) = (0, 0);
        let numbers = [weight, lease.map_or(0, millis), since, ttl.map_or(0, millis), fence];
        PROCESS.with_borrow_mut(|cached| {
            if !cached.0.is_current() {
                *cached = read_process();
            }
            let process = &cached.1;
            let owner_at = ID_BYTES + size_of_val(&numbers) + 1 + process.len();
            let mut bytes = Vec::with_capacity(owner_at + owner.len());
            bytes.extend(random::token().map(u64::to_le_bytes).as_flattened());
            bytes.extend(numbers.map(|number| (number as f64).to_le_bytes()).as_flattened());
            bytes.push(process.len() as u8);
            bytes.extend(process);
            bytes.extend(owner);
            Self { bytes, owner_at }
        })
    }

    /// Tells the hold from every other, whatever their owners.
    pub fn id(&self) -> &[u8] {
        &self.bytes[..ID_BYTES]
    }

    pub fn owner(&self) -> &[u8] {
        &self.bytes[self.owner_at..]
    }
}
