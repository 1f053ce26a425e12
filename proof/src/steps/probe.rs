//! Counts a process's steps, and stops it before the one that the checker names.

#![allow(clippy::question_mark, reason = "in what DeJson derives")]

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::panic::Location;
use std::time::Duration;

use nanoserde::{DeJson, SerJson};
use rsipc_core::probe::{Access, Probe};

use crate::child::{Line, die};
use crate::history::Reply;
use crate::simulation;

/// An operation that takes more steps than this never ends.
const ENDLESS: u64 = 5_000_000;

/// From the checker to a stopped process.
#[derive(SerJson, DeJson)]
pub struct Order {
    pub clock: u64,
    /// The step to stop before.
    pub until: usize,
}

/// What a process did since its last order.
#[derive(Default, SerJson, DeJson)]
pub struct Report {
    pub clock: u64,
    pub replies: Vec<Reply>,
    pub stores: Vec<Store>,
    /// Loads and stores since the process began.
    pub steps: usize,
    /// `None` at the end of the script.
    pub stopped_before: Option<String>,
}

#[derive(Clone, SerJson, DeJson)]
pub struct Store {
    pub step: usize,
    pub site: String,
}

struct Stepped {
    line: Line,
    until: usize,
    report: Report,
    /// Of a loop's rounds, these first ones are steps, and after them each power of two.
    rounds: u32,
    visits: HashMap<*const Location<'static>, u32>,
}

thread_local! {
    static STEPPED: RefCell<Option<Stepped>> = const { RefCell::new(None) };
    static SPENT: Cell<u64> = const { Cell::new(0) };
}

impl Stepped {
    fn step(&mut self, access: &Access) {
        let visits = self.visits.entry(access.site).or_default();
        *visits += 1;
        if *visits > self.rounds && !visits.is_power_of_two() {
            return;
        }
        let step = self.report.steps;
        if step == self.until {
            let kind = if access.change.is_some() { "store" } else { "load" };
            self.report.stopped_before = Some(format!("the {kind} at {}", access.site));
            self.stop();
        }
        if access.change.is_some() {
            self.report.stores.push(Store { step, site: access.site.to_string() });
        }
        self.report.steps += 1;
    }

    fn stop(&mut self) {
        self.report.clock = simulation::now();
        self.line.send(&self.report);
        self.report = Report { steps: self.report.steps, ..Report::default() };
        self.await_order();
    }

    fn await_order(&mut self) {
        let Some(Order { clock, until }) = self.line.receive() else { die() };
        simulation::set_clock(clock);
        self.until = until;
    }
}

/// Runs in a forked process, which stays until it is killed.
pub fn run_stepped<Op>(
    line: Line,
    rounds: u32,
    ops: &[Op],
    prelude: usize,
    mut perform: impl FnMut(&Op) -> Reply,
) {
    let (report, visits) = Default::default();
    STEPPED.set(Some(Stepped { line, until: 0, report, rounds, visits }));
    with_stepped(Stepped::await_order);
    for (done, op) in ops.iter().enumerate() {
        if done == prelude && done > 0 {
            with_stepped(|stepped| {
                (stepped.report.steps, stepped.report.stores) = Default::default();
                stepped.stop();
            });
        }
        begin_operation();
        let reply = perform(op);
        with_stepped(|stepped| stepped.report.replies.push(reply));
    }
    loop {
        with_stepped(Stepped::stop);
    }
}

fn with_stepped(action: impl FnOnce(&mut Stepped)) {
    STEPPED.with_borrow_mut(|stepped| stepped.as_mut().map(action));
}

pub fn begin_operation() {
    SPENT.set(0);
    with_stepped(|stepped| stepped.visits.clear());
}

fn spend() {
    SPENT.set(SPENT.get() + 1);
    assert_ne!(SPENT.get(), ENDLESS, "the operation never ends");
}

/// Real memory under simulated time.
pub struct Stepping;

impl Probe for Stepping {
    fn access(&self, access: &Access) -> Option<u64> {
        spend();
        with_stepped(|stepped| stepped.step(access));
        None
    }

    fn watches_copies(&self) -> bool {
        STEPPED.with_borrow(Option::is_some)
    }

    fn now(&self) -> Option<u64> {
        Some(simulation::now())
    }

    fn sleep(&self, at_most: Duration) -> bool {
        spend();
        simulation::pass(at_most);
        true
    }

    fn token(&self) -> Option<[u64; 2]> {
        Some(simulation::token())
    }
}
