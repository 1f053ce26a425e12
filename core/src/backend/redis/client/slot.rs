//! A Cluster's hash slots. The `redis` crate computes them too, but hides the number.

const SLOTS: usize = 16_384;

pub fn slot(key: &[u8]) -> usize {
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hash_tag(key).unwrap_or(key))) % SLOTS
}

pub fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let start = key.iter().position(|&byte| byte == b'{')? + 1;
    Some(split_at_brace(&key[start..])?.0).filter(|tag| !tag.is_empty())
}

pub fn split_at_brace(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let brace = text.iter().position(|&byte| byte == b'}')?;
    Some((&text[..brace], &text[brace + 1..]))
}

/// The lowest decimal number that hashes to this slot.
pub fn number_in_slot(wanted: usize) -> String {
    let mut numbers = (0u32..).map(|number| number.to_string());
    numbers.find(|number| slot(number.as_bytes()) == wanted).expect("each slot has a number")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_slot_has_a_number() {
        let slots: HashSet<_> = (0..110_000).map(|n| slot(n.to_string().as_bytes())).collect();
        assert_eq!(slots.len(), SLOTS);
    }
}
