//! The words of the index: links, which lead to nodes and leaves, and the slots of a leaf.

use crate::backend::shm::storage::layout::{ExtentHeader, GRANULE};
use crate::os::shared::{Word64, shared_struct};

/// A node takes this many bits of the hash, from the lowest up, to choose a link.
pub const NODE_BITS: u32 = 4;
pub const FANOUT: usize = 1 << NODE_BITS;
/// Nodes on one path.
pub const MAX_DEPTH: u32 = 7;

const ADDRESS_MASK: u64 = (1 << 31) - 1;

shared_struct! {
    pub struct Node: 128 bytes {
        pub links: [Word64; FANOUT],
    }
}

/// An address (31 bits), a leaf's granules or 0 for a node (8), and how often the link has changed
/// (25). All zeros is an empty leaf.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Link(pub u64);

impl Link {
    pub const EMPTY: Self = Self(0);

    pub fn successor(self, address: u32, leaf_granules: u32) -> Self {
        Self(((self.0 >> 39) + 1) << 39 | u64::from(leaf_granules) << 31 | u64::from(address))
    }

    #[inline]
    pub fn address(self) -> u32 {
        (self.0 & ADDRESS_MASK) as u32
    }

    #[inline]
    pub fn leaf_granules(self) -> u32 {
        (self.0 >> 31) as u8 as u32
    }

    #[inline]
    pub fn is_node(self) -> bool {
        self.leaf_granules() == 0 && self != Self::EMPTY
    }

    /// Where the content of its extent starts.
    #[inline]
    pub fn first_word(self) -> usize {
        (self.address() as usize * GRANULE + size_of::<ExtentHeader>()) / size_of::<Word64>()
    }
}

#[inline]
pub fn slots_in(leaf_granules: u32) -> usize {
    (leaf_granules as usize * GRANULE).saturating_sub(size_of::<ExtentHeader>()) / size_of::<Slot>()
}

/// | Bits | Field |
/// |---|---|
/// | 0 | Frozen: the leaf is being rebuilt, and this slot never changes again |
/// | 1 to 2 | Uses, for eviction |
/// | 3 to 14 | Version: raised by each replacement, and never wraps |
/// | 15 to 45 | The blob's address, or 0 |
/// | 46 to 63 | The top of its hash |
///
/// A slot goes from empty to one key, through that key's versions, to a tombstone, and never back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot(pub u64);

impl Slot {
    pub const MAX_USES: u32 = 3;
    pub const EMPTY: Self = Self(0);
    pub const TOMBSTONE: Self = Self(Self::VERSION_ONE);

    const FROZEN: u64 = 1;
    const USES: u64 = 3 << 1;
    const VERSION_ONE: u64 = 1 << 3;
    const VERSION: u64 = 0xfff << 3;
    const HASH_BITS: u32 = 18;

    #[inline]
    pub fn new(hash: u32, address: u32) -> Self {
        Self(u64::from(hash >> (32 - Self::HASH_BITS)) << 46 | u64::from(address) << 15)
    }

    /// The key's next version, which counts as used. `None` when the versions have run out.
    #[inline]
    pub fn replaced_by(self, address: u32) -> Option<Self> {
        let next =
            ((self.0 & !(ADDRESS_MASK << 15)) + Self::VERSION_ONE) | (u64::from(address) << 15);
        (self.0 & Self::VERSION != Self::VERSION).then(|| Self(next).with_uses(self.uses().max(1)))
    }

    /// As it goes into a new leaf.
    pub fn renewed(self) -> Self {
        Self(self.0 & !(Self::FROZEN | Self::VERSION))
    }

    #[inline]
    pub fn address(self) -> u32 {
        (self.0 >> 15 & ADDRESS_MASK) as u32
    }

    #[inline]
    pub fn has_blob(self) -> bool {
        self.address() != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 & !Self::FROZEN == 0
    }

    #[inline]
    pub fn has_hash_of(self, other: Self) -> bool {
        (self.0 ^ other.0) >> 46 == 0
    }

    /// Where probing starts, among that many slots.
    #[inline]
    pub fn home(self, slots: usize) -> usize {
        (((self.0 >> 46) * slots as u64) >> Self::HASH_BITS) as usize
    }

    /// Whether both are the same version of the same key.
    #[inline]
    pub fn has_blob_of(self, other: Self) -> bool {
        (self.0 ^ other.0) & !(Self::FROZEN | Self::USES) == 0
    }

    #[inline]
    pub fn is_frozen(self) -> bool {
        self.0 & Self::FROZEN != 0
    }

    pub fn frozen(self) -> Self {
        Self(self.0 | Self::FROZEN)
    }

    #[inline]
    pub fn uses(self) -> u32 {
        ((self.0 & Self::USES) >> 1) as u32
    }

    #[inline]
    pub fn with_uses(self, uses: u32) -> Self {
        Self(self.0 & !Self::USES | u64::from(uses) << 1)
    }
}
