//! Runs one checker. `scripts/prove` is the way in.

use std::process::ExitCode;

use rsipc_core::host::{self, Host};
use rsipc_proof::{Effort, steps};

const USAGE: &str = "usage: rsipc-proof steps|orders|histories|parsers quick|long SEED [FILTER]";

/// What the product logs here is about trouble that the checkers cause on purpose.
struct Silent;

impl Host for Silent {
    fn log(&self, _: &str) {}
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [checker, length, seed, filter @ ..] = &arguments[..] else { return usage() };
    let (Ok(seed), "quick" | "long") = (seed.parse(), length.as_str()) else { return usage() };
    let effort = Effort { is_long: length == "long", seed, filter: filter.join(" ") };
    host::install(&Silent);
    let verdict = match checker.as_str() {
        "steps" => steps::check(&effort),
        _ => return usage(),
    };
    match verdict {
        Ok(figures) => {
            println!("{checker}: {figures}");
            ExitCode::SUCCESS
        }
        Err(failure) => {
            println!("{checker}: BROKEN PROMISE with seed {seed}\n{failure}");
            ExitCode::FAILURE
        }
    }
}

fn usage() -> ExitCode {
    eprintln!("{USAGE}");
    ExitCode::from(2)
}
