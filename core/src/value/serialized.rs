//! The little that is read here of the text of PHP's `serialize()`.

/// How deep arrays and objects nest. What a `Serializable` object writes is not looked into.
pub fn serialized_depth(mut text: &[u8]) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    // The last number seen, which is the length of a quoted string or of a `Serializable`'s data.
    let mut number = 0_usize;
    let mut is_opaque = false;
    while let Some(&byte) = text.split_off_first() {
        let mut skipped = 0;
        match byte {
            b'0'..=b'9' => number = number.wrapping_mul(10).wrapping_add((byte - b'0').into()),
            b':' if text.first().is_some_and(u8::is_ascii_digit) => number = 0,
            b'"' => skipped = number.saturating_add(1),
            b'C' => is_opaque = true,
            b'{' => {
                depth += 1;
                deepest = deepest.max(depth);
                skipped = if std::mem::take(&mut is_opaque) { number } else { 0 };
            }
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        text = text.get(skipped..).unwrap_or_default();
    }
    deepest
}
