//! Reading many values in few round trips, with few of their bytes in memory at a time.
//!
//! All keys are asked for at once. Of a value that does not fit in memory beside the earlier ones,
//! only the length is kept, and it is asked for again when its turn comes.

use std::collections::VecDeque;

use redis::Value;

use crate::Result;
use crate::backend::redis::client::{Call, REPLY_BUDGET, decode};
use crate::backend::redis::handle::Redis;

/// The replies to some `GET`s, in order. An integer stands for a value of that length.
#[derive(Default)]
pub struct Values(VecDeque<Value>);

impl Values {
    /// `get(n)` is the call for the nth value. There must be no more than one batch of them.
    pub fn read(redis: &Redis, count: usize, get: impl Fn(usize) -> Call) -> Result<Self> {
        Ok(Self(
            redis.client().batches((0..count).map(|position| get(position).deferrable()))?.into(),
        ))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the next value, or `None` for an absent key. `get(n)` is the call for the nth of those left.
    pub fn take(&mut self, redis: &Redis, get: impl Fn(usize) -> Call) -> Result<Option<Vec<u8>>> {
        while let Some(Value::Int(_)) = self.0.front() {
            let positions = self.next_deferred();
            let again = Self::read(redis, positions.len(), |nth| get(positions[nth]))?;
            for (position, reply) in positions.into_iter().zip(again.0) {
                self.0[position] = reply;
            }
        }
        decode(self.0.pop_front().unwrap_or_default())
    }

    /// As many as fit in the budget, and at least one.
    fn next_deferred(&self) -> Vec<usize> {
        let (mut positions, mut bytes) = (Vec::new(), 0);
        for (position, reply) in self.0.iter().enumerate() {
            let Value::Int(length) = *reply else { continue };
            bytes += length as usize;
            if bytes > REPLY_BUDGET && !positions.is_empty() {
                break;
            }
            positions.push(position);
        }
        positions
    }
}
