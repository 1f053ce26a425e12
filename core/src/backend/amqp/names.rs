//! What the broker calls a queue, and the queues that belong to it.

use crate::name::Name;

pub const FAILED: &str = "failed";
pub const DELAY_INDEX: &str = "delays";
pub const STARTS: &str = "starts";
pub const UP: &str = "up";

/// Between a queue's name and what a companion is for.
const MARK: &str = ".rsipc-";
const LONGEST: usize = u8::MAX as usize;
/// Leaves room for every suffix.
const LONGEST_STEM: usize = 200;

pub struct Names {
    pub main: String,
    stem: String,
}

impl Names {
    pub fn new(name: &Name) -> Self {
        // The broker reserves the prefix, and drops line breaks.
        let is_plain = |text: &&str| {
            !text.starts_with("amq.") && !text.contains(MARK) && !text.contains(char::is_control)
        };
        let plain = str::from_utf8(name.as_bytes()).ok().filter(is_plain);
        let within = |longest| match plain.filter(|text| text.len() <= longest) {
            Some(text) => text.to_owned(),
            None => format!("{}{MARK}queue", hex::encode(name.digest())),
        };
        Self { main: within(LONGEST), stem: within(LONGEST_STEM) }
    }

    pub fn failed(&self) -> String {
        self.companion(FAILED)
    }

    pub fn delay_index(&self) -> String {
        self.companion(DELAY_INDEX)
    }

    pub fn companion(&self, purpose: &str) -> String {
        format!("{}{MARK}{purpose}", self.stem)
    }
}
