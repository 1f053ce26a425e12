//! A tokenizer for the text of PHP's `serialize()`: enough to measure its depth and change a field.

use super::{ArrayKey, Item, Number, damaged};
use crate::Result;

/// How deep arrays and objects nest. What a `Serializable` object writes may be anything, so it is
/// looked into only where it starts as `serialize()` starts an array or an object.
pub fn serialized_depth(text: &[u8]) -> usize {
    let (mut next, mut unread, mut deepest) = (Some((text, 0_usize)), Vec::new(), 0);
    while let Some((mut text, mut depth)) = next {
        while let Some(token) = next_token(&mut text) {
            depth = depth.saturating_add_signed(nesting(token));
            deepest = deepest.max(depth);
            if let Some(content) = custom_content(token) {
                deepest = deepest.max(depth + 1);
                if let [b'a' | b'O' | b'C', b':', ..] = content {
                    unread.push((content, depth + 1));
                }
            }
        }
        next = unread.pop();
    }
    deepest
}

/// What is between the braces of `C:1:"A":3:{abc}`.
fn custom_content(token: &[u8]) -> Option<&[u8]> {
    let mut rest = token.strip_prefix(b"C")?;
    skip_length_prefixed(&mut rest)?;
    take_until(&mut rest, b'{')?;
    rest.strip_suffix(b"}")
}

/// Applies `add` to one field of a serialized array. Gives the sum and the array's new text.
///
/// Back references count values from the start, so neither a new number nor a last entry upsets them.
pub(super) fn change_field(
    array: &[u8],
    field: ArrayKey<'_>,
    add: impl FnOnce(Item<'_>) -> Result<Number>,
) -> Result<(Number, Vec<u8>)> {
    let malformed = || damaged("it is not what serialize() writes");
    let wanted = match field {
        ArrayKey::Int(int) => format!("i:{int};").into_bytes(),
        ArrayKey::String(name) => {
            [format!("s:{}:\"", name.len()).as_bytes(), name, b"\";"].concat()
        }
    };
    let mut rest = array;
    next_token(&mut rest).ok_or_else(malformed)?;
    let entries = rest;
    let mut count = 0_usize;
    while rest != b"}" {
        let key = next_token(&mut rest).ok_or_else(malformed)?;
        let before = &array[..array.len() - rest.len()];
        let value = next_value(&mut rest).ok_or_else(malformed)?;
        if key == wanted {
            let sum = add(as_item(value).ok_or_else(malformed)?)?;
            return Ok((sum, [before, text_of(sum).as_bytes(), rest].concat()));
        }
        count += 1;
    }
    let sum = add(Item::Int(0))?;
    let (head, entries) = (format!("a:{}:{{", count + 1), &entries[..entries.len() - 1]);
    Ok((sum, [head.as_bytes(), entries, &wanted, text_of(sum).as_bytes(), b"}"].concat()))
}

/// Parses a number. Of anything else only the type is kept, for an error message.
fn as_item(value: &[u8]) -> Option<Item<'_>> {
    Some(match value {
        [b'i', b':', digits @ .., b';'] => Item::Int(parse(digits)?),
        [b'd', b':', digits @ .., b';'] => Item::Float(parse(digits)?),
        [b'N', ..] => Item::Null,
        [b'b', ..] => Item::Bool(false),
        [b's', ..] => Item::String(&[]),
        _ => Item::Serialized(value),
    })
}

/// Spelled as PHP spells it, since serialized values are compared by their texts.
fn text_of(number: Number) -> String {
    match number {
        Number::Int(int) => format!("i:{int};"),
        Number::Float(float) if float == 0.0 || (1e-4..1e17).contains(&float.abs()) => {
            format!("d:{float};")
        }
        Number::Float(float) => {
            let text = format!("{float:e}");
            let (mantissa, exponent) = text.split_once('e').expect("it was formatted with one");
            let point = if mantissa.contains('.') { "" } else { ".0" };
            let sign = if exponent.starts_with('-') { "" } else { "+" };
            format!("d:{mantissa}{point}E{sign}{exponent};")
        }
    }
}

/// Takes one value, with all that it contains.
fn next_value<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let start = *text;
    let mut depth = 0_usize;
    loop {
        depth = depth.checked_add_signed(nesting(next_token(text)?))?;
        if depth == 0 {
            return Some(&start[..start.len() - text.len()]);
        }
    }
}

fn nesting(token: &[u8]) -> isize {
    match token {
        [b'a' | b'O', ..] => 1,
        b"}" => -1,
        _ => 0,
    }
}

/// Takes a scalar, the head of an array or an object, or the brace that closes one.
fn next_token<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let start = *text;
    let kind = *text.split_off_first()?;
    if matches!(kind, b's' | b'E' | b'O' | b'C') {
        skip_length_prefixed(text)?;
    }
    match kind {
        b'}' => {}
        b'C' => skip_length_prefixed(text)?,
        b'a' | b'O' => _ = take_until(text, b'{')?,
        _ => _ = take_until(text, b';')?,
    }
    Some(&start[..start.len() - text.len()])
}

/// Skips `:3:"abc"` or `:3:{abc}`.
fn skip_length_prefixed(text: &mut &[u8]) -> Option<()> {
    take_until(text, b':')?;
    let length: usize = parse(take_until(text, b':')?)?;
    text.split_off(..length.checked_add(2)?).map(drop)
}

/// Takes `end` too, and gives what came before it.
fn take_until<'a>(text: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    let length = text.iter().position(|&byte| byte == end)?;
    Some(&text.split_off(..=length)?[..length])
}

fn parse<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}
