//! Every order: two threads run the real code under loom, which tries their interleavings, and each
//! stale value that the orderings let a load see. What they are told must fit the model in some order
//! that keeps each thread's own, and what a lock guards must pass from holder to holder.

mod memory;
mod races;

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use loom::cell::UnsafeCell;

use self::races::{Race, Use};
use crate::history::{self, Call, Reply};
use crate::namespace::Namespace;
use crate::steps::probe::Stepping;
use crate::subjects::Subject;
use crate::{Effort, Verdict, simulation};

/// In words. Loom's default is too small for unoptimised code.
const STACK: usize = 1 << 15;

/// Ends a search that lacked some contended words.
struct Incomplete;

type Task = Box<dyn FnOnce()>;

thread_local! {
    /// Loom asks for `Send`, though its threads all run on this one.
    static TASKS: RefCell<Vec<Option<Task>>> = RefCell::default();
    static RUN: RefCell<Option<Rc<dyn Fn()>>> = RefCell::default();
}

pub fn check(effort: &Effort) -> Verdict {
    let runs = [
        check_races(effort, races::of_locks())?,
        check_races(effort, races::of_semaphores())?,
        check_races(effort, races::of_tables())?,
        check_races(effort, races::of_queues())?,
    ];
    let runs = runs.concat();
    Ok(format!("{} runs of {} races", runs.iter().sum::<u64>(), runs.len()))
}

fn check_races<S: Subject>(effort: &Effort, races: Vec<Race<S>>) -> Result<Vec<u64>, String> {
    let named = races.into_iter().map(|race| (format!("{}: {}", S::NAME, race.name), race));
    let check = |(name, race)| {
        explore(effort, race).map_err(|failure| format!("In the race \"{name}\":\n{failure}"))
    };
    named.filter(|(name, _)| effort.includes(name)).map(check).collect()
}

/// Gives the number of runs.
fn explore<S: Subject>(effort: &Effort, race: Race<S>) -> Result<u64, String> {
    rsipc_core::probe::install(Some(&Stepping));
    simulation::restart(effort.seed);
    let namespace = Namespace::new();
    let mut founder = S::new(namespace.open(0));
    let founding = Vec::from_iter(race.before.iter().map(|op| call(&mut founder, 0, op, 0)));
    let (clock, seed, runs) = (simulation::now(), effort.seed, Rc::new(Cell::new(0)));

    let mut search = loom::model::Builder::new();
    search.preemption_bound = Some(race.preemptions + effort.pick(0, 1));
    let stale_loads = race.stale_loads.map_or(usize::MAX, |most| most + effort.pick(0, 1));
    search.max_branches = 100_000;
    let counted = runs.clone();
    RUN.set(Some(Rc::new(move || {
        counted.set(counted.get() + 1);
        simulation::set_clock(clock);
        simulation::reseed(!seed);
        memory::begin_run(stale_loads);
        let history = [founding.clone(), run(&race, &namespace)].concat();
        if !memory::end_run() {
            resume_unwind(Box::new(Incomplete));
        }
        history::check::<S>(&history).unwrap_or_else(|failure| resume_unwind(Box::new(failure)));
    })));

    memory::begin_scenario();
    rsipc_core::probe::install(Some(&memory::Loom));
    let body = || spawn(|| RUN.with_borrow(Option::clone).expect("it was set")()).join().unwrap();
    let outcome = loop {
        match catch_unwind(AssertUnwindSafe(|| search.check(body))) {
            Ok(()) => break Ok(runs.get()),
            Err(panic) if panic.is::<Incomplete>() => runs.set(0),
            Err(panic) => break Err(panic.downcast().map_or("See above".to_owned(), |text| *text)),
        }
    };
    rsipc_core::probe::install(Some(&Stepping));
    drop((founder, RUN.take()));
    outcome
}

fn run<S: Subject>(race: &Race<S>, namespace: &Namespace) -> Vec<Call<S::Op>> {
    let history = Rc::new(RefCell::new(Vec::new()));
    let subjects = [1, 2].map(|process| {
        let mut subject = S::new(namespace.open(process));
        let calls = race.warm_up.iter().map(|op| call(&mut subject, process, op, process as u64));
        history.borrow_mut().extend(calls);
        Rc::new(RefCell::new(subject))
    });
    memory::share();
    let guarded = Rc::new(UnsafeCell::new(()));
    let tasks =
        (1..).zip(subjects.clone()).zip(race.threads.clone()).map(|((process, subject), ops)| {
            let (history, guarded, use_of) = (history.clone(), guarded.clone(), race.use_of);
            Some(Box::new(move || {
                memory::act_as(Some(process));
                for op in &ops {
                    let call = call(&mut *subject.borrow_mut(), process, op, 3);
                    match use_of(op, &call.reply).filter(|_| memory::is_complete()) {
                        Some(Use::Read) => guarded.with(|_| ()),
                        Some(Use::Write) => guarded.with_mut(|_| ()),
                        None => {}
                    }
                    history.borrow_mut().push(Call { was_paused: true, ..call });
                }
            }) as Task)
        });
    TASKS.set(tasks.collect());
    let start =
        |index: usize| spawn(move || TASKS.with_borrow_mut(|it| it[index].take()).unwrap()());
    [0, 1].map(start).into_iter().for_each(|thread| thread.join().unwrap());
    memory::act_as(None);
    let calls = race.after.iter().map(|op| call(&mut *subjects[0].borrow_mut(), 1, op, 4));
    history.take().into_iter().chain(calls).collect()
}

/// Calls of one phase overlap, unless they are of one process.
fn call<S: Subject>(subject: &mut S, process: usize, op: &S::Op, phase: u64) -> Call<S::Op> {
    // Not `reply_to`: loom's own panics must reach it.
    let reply = subject.perform(op).unwrap_or_else(Reply::from);
    Call { process, op: Some(op.clone()), reply, start: phase, end: phase, was_paused: false }
}

fn spawn(body: impl FnOnce() + Send + 'static) -> loom::thread::JoinHandle<()> {
    loom::thread::Builder::new().stack_size(STACK).spawn(body).expect("loom starts a thread")
}
