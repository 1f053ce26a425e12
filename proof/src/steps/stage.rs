//! One run of a scenario: its processes take turns, and all that they are told is written down.

use std::fmt::Write;

use super::probe::{Order, Report, Store, begin_operation, run_stepped};
use crate::child::{Child, die};
use crate::history::{self, Call, Reply};
use crate::namespace::Namespace;
use crate::simulation;
use crate::subjects::{Scenario, Subject};

pub const END: usize = usize::MAX;

const SURVIVOR: usize = 0;
const AUDITOR: usize = 3;

/// A process that can be stopped.
pub struct Actor<'a, Op> {
    process: usize,
    child: Option<Child>,
    /// What it has not finished.
    script: &'a [Op],
    /// When the operation that it is stopped in began.
    stopped_since: Option<u64>,
    pub stores: Vec<Store>,
    pub steps: usize,
}

pub struct Stage<S: Subject> {
    survivor: Option<S>,
    namespace: Namespace,
    seed: u64,
    rounds: u32,
    history: Vec<Call<S::Op>>,
    time: u64,
    story: String,
}

impl<S: Subject> Stage<S> {
    pub fn new(seed: u64, rounds: u32, scenario: &Scenario<S::Op>) -> Self {
        simulation::restart(seed);
        let namespace = namespace_for::<S>(scenario);
        let survivor = Some(S::new(namespace.open(SURVIVOR)).in_folder(namespace.folder()));
        let (history, story) = Default::default();
        Self { survivor, namespace, seed, rounds, history, time: 0, story }
    }

    pub fn survivor_does(&mut self, ops: &[S::Op]) {
        let mut survivor = self.survivor.take().expect("it lives until the audit");
        self.run_here(SURVIVOR, &mut survivor, ops);
        self.survivor = Some(survivor);
    }

    /// Runs the first `prelude` operations of the script at once. Steps count from there.
    pub fn cast<'a>(
        &mut self,
        process: usize,
        script: &'a [S::Op],
        prelude: usize,
    ) -> Actor<'a, S::Op> {
        let body = |line| {
            simulation::reseed(self.seed.wrapping_add(process as u64));
            let mut subject = S::new(self.namespace.open(process));
            run_stepped(line, self.rounds, script, prelude, |op| subject.reply_to(op));
        };
        let child = (!script.is_empty()).then(|| Child::start(body));
        let mut actor =
            Actor { process, child, script, stopped_since: None, stores: Vec::new(), steps: 0 };
        if prelude > 0 {
            self.advance(&mut actor, END);
        }
        actor
    }

    /// Lets it run until it is about to take that step.
    pub fn advance(&mut self, actor: &mut Actor<S::Op>, until: usize) {
        let Some(child) = actor.child.as_mut().filter(|_| !actor.script.is_empty()) else { return };
        child.line.send(&Order { clock: simulation::now(), until });
        let report = child.line.receive().unwrap_or_else(|| Report {
            replies: vec![Reply::Fault("the process crashed or hangs".to_owned())],
            ..Report::default()
        });
        simulation::set_clock(report.clock);
        report.replies.into_iter().for_each(|reply| self.end_call(actor, reply));
        actor.stores.extend(report.stores);
        actor.steps = report.steps;
        if let Some(place) = report.stopped_before {
            writeln!(self.story, "Process {} stops before {place}", actor.process).unwrap();
            actor.stopped_since = actor.stopped_since.or_else(|| Some(self.tick()));
        }
    }

    pub fn kill(&mut self, actor: &mut Actor<S::Op>) {
        if actor.child.take().is_none() {
            return;
        }
        if actor.stopped_since.is_some() {
            self.end_call(actor, Reply::Unknown);
        }
        self.note(actor.process, None, Reply::Done, None);
    }

    /// The actors must be dead. The error tells what happened.
    pub fn judge(mut self) -> Result<(), String> {
        let mut auditor = S::new(self.namespace.open(AUDITOR)).in_folder(self.namespace.folder());
        self.run_here(AUDITOR, &mut auditor, &S::audit());
        history::check::<S>(&self.history).map_err(|calls| format!("{}{calls}", self.story))
    }

    fn run_here(&mut self, process: usize, subject: &mut S, ops: &[S::Op]) {
        for op in ops {
            begin_operation();
            let reply = subject.reply_to(op);
            self.note(process, Some(op.clone()), reply, None);
        }
    }

    fn end_call(&mut self, actor: &mut Actor<S::Op>, reply: Reply) {
        let op = actor.script.split_off_first().cloned();
        self.note(actor.process, op, reply, actor.stopped_since.take());
    }

    fn note(&mut self, process: usize, op: Option<S::Op>, reply: Reply, since: Option<u64>) {
        let end = self.tick();
        let (start, was_paused) = (since.unwrap_or(end), since.is_some());
        self.history.push(Call { process, op, reply, start, end, was_paused });
    }

    fn tick(&mut self) -> u64 {
        self.time += 1;
        self.time
    }
}

fn namespace_for<S: Subject>(scenario: &Scenario<S::Op>) -> Namespace {
    let namespace = match scenario {
        Scenario { reboots: true, .. } => Namespace::on_disk(),
        Scenario { is_local: true, .. } => Namespace::local(),
        _ => Namespace::new(),
    };
    if !scenario.legacy.is_empty() {
        let mut forerunner = Child::start(|mut line| {
            let mut subject = S::new(namespace.open(SURVIVOR));
            line.send(&Vec::from_iter(scenario.legacy.iter().map(|op| subject.reply_to(op))));
            die()
        });
        forerunner.line.receive::<Vec<Reply>>().expect("it does its work");
    }
    if scenario.reboots {
        namespace.reboot();
    }
    namespace
}
