//! The checkers behind docs/guarantees.md. Each drives the real code of `rsipc-core`.
//!
//! A *subject* is a primitive: its operations, and a model of what they may answer when they run one
//! at a time. The checkers differ in how they make operations overlap.

#![cfg(feature = "probe")]
#![forbid(unsafe_code)]

mod child;
pub mod histories;
mod history;
mod namespace;
pub mod orders;
pub mod parsers;
mod simulation;
pub mod steps;
mod subjects;

/// A checker's verdict: a line of figures, or the case that broke a promise.
pub type Verdict = Result<String, String>;

pub struct Effort {
    pub is_long: bool,
    pub seed: u64,
    /// Runs only the cases whose name contains this.
    pub filter: String,
}

impl Effort {
    fn pick<T>(&self, quick: T, long: T) -> T {
        if self.is_long { long } else { quick }
    }

    fn includes(&self, name: &str) -> bool {
        name.contains(&self.filter)
    }
}
