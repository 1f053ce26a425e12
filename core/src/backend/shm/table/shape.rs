//! Which bucket a hash belongs to, by linear hashing: the index grows one bucket at a time.
//!
//! The low bits of a hash choose its bucket. So with the bits reversed, which is a hash's *rank*,
//! each bucket covers one range, and a split cuts that range in two.

/// One word, so that one store commits a split or a clearing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(pub u64);

impl Shape {
    /// 0 in a table that is new or was just cleared, which is empty whatever else it says.
    #[inline]
    pub fn buckets(self) -> u32 {
        self.0 as u32
    }

    /// How often the table was cleared.
    pub fn era(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn cleared(self) -> Self {
        Self(u64::from(self.era().wrapping_add(1)) << 32)
    }

    pub fn with_another_bucket(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    /// There must be a bucket, as for all that follows.
    #[inline]
    pub fn bucket_of(self, hash: u32) -> u32 {
        let mask = self.mask();
        std::hint::select_unpredictable(hash & mask < self.buckets(), hash & mask, hash & mask >> 1)
    }

    /// The highest rank in the bucket of `hash`.
    pub fn last_rank_with(self, hash: u32) -> u32 {
        let mask = self.mask();
        let has_twin = (hash | !(mask >> 1)) & mask < self.buckets();
        rank(hash | !if has_twin { mask } else { mask >> 1 })
    }

    /// The newest bucket, and the one that it was split from.
    pub fn last_split(self) -> Option<(u32, u32)> {
        let newest = self.buckets().checked_sub(1).filter(|&newest| newest > 0)?;
        Some((newest, newest & self.mask() >> 1))
    }

    /// The fewest low bits that tell all buckets apart.
    #[inline]
    fn mask(self) -> u32 {
        ((1 << (2 * u64::from(self.buckets()) - 1).ilog2()) - 1_u64) as u32
    }
}

/// Its own inverse.
pub fn rank(hash: u32) -> u32 {
    hash.reverse_bits()
}

/// Whether `hash` has a higher rank than `other`.
#[inline]
pub fn outranks(hash: u32, other: u32) -> bool {
    let difference = hash ^ other;
    hash & difference & difference.wrapping_neg() != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_divide_the_ranks_into_ranges() {
        for buckets in 1..200 {
            let shape = Shape(buckets);
            let (mut first, mut seen) = (Some(0), Vec::new());
            while let Some(start) = first {
                let last = shape.last_rank_with(rank(start));
                assert_eq!(shape.bucket_of(rank(start)), shape.bucket_of(rank(last)));
                assert!(outranks(rank(last), rank(start)) && !outranks(rank(start), rank(last)));
                seen.push(shape.bucket_of(rank(start)));
                first = last.checked_add(1);
            }
            seen.sort();
            assert_eq!(seen, Vec::from_iter(0..shape.buckets()));
        }
    }

    #[test]
    fn a_split_moves_hashes_only_from_one_bucket_to_the_new_one() {
        for buckets in 1..200 {
            let (before, after) = (Shape(buckets), Shape(buckets).with_another_bucket());
            for hash in (0..512).filter(|&hash| before.bucket_of(hash) != after.bucket_of(hash)) {
                let moved = (after.bucket_of(hash), before.bucket_of(hash));
                assert_eq!(after.last_split(), Some(moved));
            }
        }
    }
}
