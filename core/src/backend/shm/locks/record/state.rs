//! The words that say which use of a record is meant, and what that use is for.

use crate::sync::LockMode;

pub const INDEX_BITS: u32 = 25;
const GENERATION_BITS: u32 = 61 - INDEX_BITS;
pub(super) const GENERATION_MASK: u64 = (1 << GENERATION_BITS) - 1;

/// One generation of one record, in 61 bits. 0 is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordRef(pub u64);

impl RecordRef {
    pub const MASK: u64 = (1 << 61) - 1;

    #[inline]
    pub fn new(index: u32, generation: u64) -> Self {
        Self(u64::from(index) << GENERATION_BITS | generation)
    }

    #[inline]
    pub fn index(self) -> u32 {
        (self.0 >> GENERATION_BITS) as u32
    }

    #[inline]
    pub fn generation(self) -> u64 {
        self.0 & GENERATION_MASK
    }
}

/// What a record is for. With no bit set it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role(u8);

impl Role {
    pub(super) const ENDED: Self = Self(0);
    pub const EXCLUSIVE: Self = Self(1);
    pub const SHARED: Self = Self(2);
    pub const PERMITS: Self = Self(3);
    /// A second hold of a shared holder that is upgrading. It keeps newcomers out.
    pub const UPGRADE: Self = Self(4);
    const KIND_MASK: u8 = 7;

    pub const DETACHED: u8 = 1 << 3;
    /// Not a hold, but a wait for one.
    pub const WAITER: u8 = 1 << 4;
    /// The waiter's process can do nothing else meanwhile.
    pub const BLOCKING: u8 = 1 << 5;
    /// Stands for a bound hold in the table of version 1 that this one replaced.
    pub const INHERITED: u8 = 1 << 6;

    pub fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    #[inline]
    pub fn of(mode: LockMode) -> Self {
        match mode {
            LockMode::Exclusive => Self::EXCLUSIVE,
            LockMode::Shared => Self::SHARED,
            LockMode::Permits { .. } => Self::PERMITS,
        }
    }

    #[inline]
    pub fn with(self, flag: u8, is_set: bool) -> Self {
        Self(if is_set { self.0 | flag } else { self.0 })
    }

    #[inline]
    pub fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }

    #[inline]
    pub fn kind(self) -> Self {
        Self(self.0 & Self::KIND_MASK)
    }
}

/// A generation above a [`Role`].
///
/// | From | To | By |
/// |---|---|---|
/// | ended | the next generation, with a role | the record's owner, when it has filled the record |
/// | shared, exclusive | the other | an upgrade or a downgrade, which this commits |
/// | any role | ended | a release, which this commits, or whoever reaps or forces the hold |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RecordState(pub u64);

impl RecordState {
    #[inline]
    pub fn new(generation: u64, role: Role) -> Self {
        Self(generation << 8 | u64::from(role.0))
    }

    #[inline]
    pub fn generation(self) -> u64 {
        self.0 >> 8 & GENERATION_MASK
    }

    #[inline]
    pub fn role_in(self, generation: u64) -> Option<Role> {
        (self.generation() == generation && self.0 as u8 != 0).then_some(Role(self.0 as u8))
    }
}
