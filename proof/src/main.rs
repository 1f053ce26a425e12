//! Runs one checker. `scripts/prove` is the way in.

use std::process::ExitCode;

use rsipc_proof::{Effort, histories, orders, parsers, steps};

const USAGE: &str = "usage: rsipc-proof steps|orders|histories|parsers quick|long SEED [FILTER]";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [checker, length, seed, filter @ ..] = &arguments[..] else { return usage() };
    let (Ok(seed), "quick" | "long") = (seed.parse(), length.as_str()) else { return usage() };
    let effort = Effort { is_long: length == "long", seed, filter: filter.join(" ") };
    let verdict = match checker.as_str() {
        "steps" => steps::check(&effort),
        "orders" => orders::check(&effort),
        "histories" => histories::check(&effort),
        "parsers" => parsers::check(&effort),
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
