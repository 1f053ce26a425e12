//! The record of a hold as its taker writes it, before the server has dated it.

use std::time::Duration;

use crate::backend::redis::call::millis;
use crate::os::random;

const ID_BYTES: usize = 16;

/// `lua/holds.lua` reads the record.
pub struct Draft {
    pub record: Vec<u8>,
    owner_at: usize,
}

/// What a hold records of the process that took it.
pub fn this_process() -> Vec<u8> {
    [&std::process::id().to_le_bytes(), rustix::system::uname().nodename().to_bytes()].concat()
}

impl Draft {
    pub fn new(
        weight: u64,
        lease: Option<Duration>,
        ttl: Option<Duration>,
        process: &[u8],
        owner: &[u8],
    ) -> Self {
        let (since, fence) = (0, 0);
        let numbers = [weight, lease.map_or(0, millis), since, ttl.map_or(0, millis), fence];
        let mut record =
            Vec::with_capacity(ID_BYTES + size_of_val(&numbers) + 1 + process.len() + owner.len());
        record.extend(random::token().map(u64::to_le_bytes).as_flattened());
        record.extend(numbers.map(|number| (number as f64).to_le_bytes()).as_flattened());
        record.push(process.len() as u8);
        record.extend(process);
        let owner_at = record.len();
        record.extend(owner);
        Self { record, owner_at }
    }

    /// Tells the hold from every other, whatever their owners.
    pub fn id(&self) -> &[u8] {
        &self.record[..ID_BYTES]
    }

    pub fn owner(&self) -> &[u8] {
        &self.record[self.owner_at..]
    }
}
