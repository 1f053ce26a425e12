//! How often each version that is not kept was read lately: a doorkeeper, as in TinyLFU. It spares
//! the cost of a snapshot for what is read once, or changes all the time.

use rsipc_core::table::Version;

const SETS: usize = 1024;
const WAYS: usize = 4;

/// Set-associative. A way has 24 bits of a version's hash above its count.
pub struct Sightings {
    /// Empty until the first use.
    sets: Vec<[u32; WAYS]>,
}

impl Sightings {
    pub const fn new() -> Self {
        Self { sets: Vec::new() }
    }

    /// Counts a read. True for every `needed`th, which must be above 1.
    #[inline(always)]
    pub fn note(&mut self, version: &Version, needed: u8) -> bool {
        if self.sets.is_empty() {
            self.sets = vec![[0; WAYS]; SETS];
        }
        let hash = (version.key ^ version.write[0].rotate_left(17)).wrapping_mul(super::SPREAD);
        let (set, tag) = (&mut self.sets[(hash >> 54) as usize % SETS], ((hash >> 30) as u32) << 8);
        let Some(way) = set.iter_mut().find(|way| **way & !0xff == tag) else {
            *set = [tag | 1, set[0], set[1], set[2]];
            return false;
        };
        let is_due = *way as u8 + 1 >= needed;
        *way = if is_due { tag } else { *way + 1 };
        is_due
    }
}
