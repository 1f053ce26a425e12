//! A primitive's name as the name of a file, and back. Different names give different files.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use percent_encoding::{percent_decode, percent_encode_byte};

use crate::name::{CUT_MARK, Name};

const NAME_MAX: usize = 255;
const KEPT_OF_A_LONG_NAME: usize = 48;
/// No escaped name contains this, since its own `%` becomes `%25`.
const BEFORE_DIGEST: &[u8] = b"%~";

/// Only what a file name cannot hold is escaped, so that other programs find the file they expect.
pub fn encode(name: &Name, suffix: &str) -> OsString {
    let mut file = escape(name.as_bytes());
    if file.len() + suffix.len() > NAME_MAX {
        file = escape(&name.as_bytes()[..KEPT_OF_A_LONG_NAME]);
        file.extend(BEFORE_DIGEST);
        file.extend(hex::encode(name.digest()).bytes());
    }
    file.extend(suffix.bytes());
    OsString::from_vec(file)
}

/// The name to show for a file, or `None` if it lacks the suffix.
pub fn decode(file: &OsStr, suffix: &str) -> Option<Vec<u8>> {
    let stem = file.as_bytes().strip_suffix(suffix.as_bytes())?;
    Some(match stem.windows(BEFORE_DIGEST.len()).position(|window| window == BEFORE_DIGEST) {
        Some(cut) => percent_decode(&stem[..cut]).chain(CUT_MARK.bytes()).collect(),
        None => percent_decode(stem).collect(),
    })
}

/// What [`decode`] gives for the name's file.
pub fn shown(name: &Name, suffix: &str) -> Vec<u8> {
    decode(&encode(name, suffix), suffix).expect("it has the suffix")
}

fn escape(bytes: &[u8]) -> Vec<u8> {
    let escaped = bytes.iter().flat_map(|byte| match byte {
        b'/' | b'%' | 0 => percent_encode_byte(*byte).as_bytes(),
        _ => std::slice::from_ref(byte),
    });
    escaped.copied().collect()
}
