//! Every step: a real process is stopped before each access to shared memory. Survivors work while
//! it is stopped, and after it has resumed or been killed, and all of it must fit the model.
//!
//! The steps come from a run of the scenario, and the compiler's list of stores shows that the
//! scenarios leave none out.

pub(crate) mod probe;
mod stage;

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;

use self::probe::{Stepping, Store};
use self::stage::{END, Stage};
use crate::subjects::atomic::Counter;
use crate::subjects::limiter::Limits;
use crate::subjects::locks::{Locks, Semaphores};
use crate::subjects::queue::Jobs;
use crate::subjects::table::Keys;
use crate::subjects::{Scenario, Subject};
use crate::{Effort, Verdict};

/// Names a file with the place of each store in the product's code, one a line.
const STORES_VARIABLE: &str = "RSIPC_STORES";

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Resumed,
    Killed,
}

const FATES: [Fate; 2] = [Fate::Resumed, Fate::Killed];

#[derive(Clone, Copy)]
struct Case {
    /// Where the rival stops. If it resumes, it does so once the victim has stopped.
    rival: (usize, Fate),
    stop: usize,
    meanwhile: usize,
    /// For a store that the victim reaches only because of what happened meanwhile.
    second_stop: Option<usize>,
    fate: Fate,
}

struct Trace {
    rival_stores: Vec<Store>,
    stores: Vec<Store>,
    steps: usize,
}

struct Checker<'a> {
    effort: &'a Effort,
    chance: Rng,
    cases: u64,
    /// The stores before which a victim was stopped, resumed and killed.
    covered: HashSet<String>,
    /// The routine stores that this subject's scenarios have stopped before.
    routine: HashSet<String>,
}

pub fn check(effort: &Effort) -> Verdict {
    rsipc_core::probe::install(Some(&Stepping));
    let chance = Rng::with_seed(effort.seed);
    let (covered, routine) = Default::default();
    let mut checker = Checker { effort, chance, cases: 0, covered, routine };
    checker.check_subject::<Locks>()?;
    checker.check_subject::<Semaphores>()?;
    checker.check_subject::<Counter>()?;
    checker.check_subject::<Keys>()?;
    checker.check_subject::<Limits>()?;
    checker.check_subject::<Jobs>()?;
    if let Some(list) = std::env::var_os(STORES_VARIABLE) {
        checker.check_coverage(&std::fs::read_to_string(list).expect("the list of stores"))?;
    }
    Ok(format!(
        "{} cases, stopped before {} different stores",
        checker.cases,
        checker.covered.len()
    ))
}

impl Checker<'_> {
    fn check_subject<S: Subject>(&mut self) -> Result<(), String> {
        self.routine.clear();
        let written = S::scenarios().into_iter().map(|scenario| (scenario, false));
        let random = (0..self.effort.pick(6, 300)).map(|number| {
            (
                random_scenario::<S>(number, &mut Rng::with_seed(self.effort.seed ^ number << 32)),
                true,
            )
        });
        for (scenario, is_random) in written.chain(random) {
            let name = format!("{}: {}", S::NAME, scenario.name);
            if self.effort.includes(&name) {
                self.chance.seed(self.effort.seed);
                self.check_scenario::<S>(&scenario, is_random)
                    .map_err(|story| format!("In the scenario \"{name}\":\n{story}"))?;
            }
        }
        Ok(())
    }

    /// Without a rival every store is taken. With one, each store is under the first of the rival's
    /// fates that leads to it. The other cases are too many, and are sampled.
    fn check_scenario<S: Subject>(
        &mut self,
        scenario: &Scenario<S::Op>,
        is_random: bool,
    ) -> Result<(), String> {
        let whole = Case {
            rival: (END, Fate::Killed),
            stop: END,
            meanwhile: 0,
            second_stop: None,
            fate: Fate::Resumed,
        };
        let mut rivals = vec![whole.rival];
        let rival_stores = self.run::<S>(scenario, whole)?.rival_stores;
        rivals.extend(rival_stores.iter().flat_map(|store| FATES.map(|fate| (store.step, fate))));
        if is_random {
            self.chance.shuffle(&mut rivals);
            rivals.truncate(self.effort.pick(4, 16));
        }

        let mut seen = if is_random { self.covered.clone() } else { HashSet::new() };
        let mut optional = Vec::new();
        for rival in rivals {
            let trace = self.run::<S>(scenario, Case { rival, ..whole })?;
            for stop in 0..trace.steps {
                let store = trace.stores.iter().find(|store| store.step == stop);
                let is_due = store.is_some_and(|store| {
                    if S::is_routine(&store.site) && !self.effort.is_long {
                        return self.routine.insert(store.site.clone());
                    }
                    seen.insert(store.site.clone()) || scenario.rival.is_empty() && !is_random
                });
                // To be killed before a load is the same as before the next store.
                let fates = if store.is_some() { &FATES[..] } else { &[Fate::Resumed] };
                let cases = (0..scenario.meanwhile.len()).flat_map(|meanwhile| {
                    fates.iter().map(move |&fate| Case { rival, stop, meanwhile, fate, ..whole })
                });
                if let Some(store) = store.filter(|_| is_due) {
                    self.covered.insert(store.site.clone());
                    cases.into_iter().try_for_each(|case| self.explore::<S>(scenario, case))?;
                } else {
                    optional.extend(cases);
                }
            }
        }
        self.chance.shuffle(&mut optional);
        optional.truncate(if is_random {
            self.effort.pick(20, 200)
        } else {
            self.effort.pick(40, 5000)
        });
        optional.into_iter().try_for_each(|case| self.explore::<S>(scenario, case))
    }

    /// Runs the case, and again for each new store that it leads the victim to.
    fn explore<S: Subject>(
        &mut self,
        scenario: &Scenario<S::Op>,
        case: Case,
    ) -> Result<(), String> {
        for store in self.run::<S>(scenario, case)?.stores {
            if store.step > case.stop && self.covered.insert(store.site) {
                for fate in FATES {
                    self.run::<S>(scenario, Case { second_stop: Some(store.step), fate, ..case })?;
                }
            }
        }
        Ok(())
    }

    fn run<S: Subject>(&mut self, scenario: &Scenario<S::Op>, case: Case) -> Result<Trace, String> {
        self.cases += 1;
        let mut stage = Stage::<S>::new(self.effort.seed, self.effort.pick(4, 16), scenario);
        stage.survivor_does(&scenario.before);
        let script = [&scenario.prelude[..], &scenario.victim].concat();
        let mut victim = stage.cast(2, &script, scenario.prelude.len());
        let mut rival = stage.cast(1, &scenario.rival, 0);
        stage.advance(&mut rival, case.rival.0);
        if case.rival.1 == Fate::Killed {
            stage.kill(&mut rival);
        }
        stage.advance(&mut victim, case.stop);
        stage.advance(&mut rival, END);
        stage.survivor_does(&scenario.meanwhile[case.meanwhile]);
        if let Some(stop) = case.second_stop {
            stage.advance(&mut victim, stop);
            stage.survivor_does(&scenario.meanwhile[case.meanwhile]);
        }
        match case.fate {
            Fate::Resumed => stage.advance(&mut victim, END),
            Fate::Killed => stage.kill(&mut victim),
        }
        stage.survivor_does(&S::review());
        stage.kill(&mut rival);
        stage.kill(&mut victim);
        stage.judge()?;
        Ok(Trace { rival_stores: rival.stores, stores: victim.stores, steps: victim.steps })
    }

    fn check_coverage(&self, stores: &str) -> Result<(), String> {
        if stores.is_empty() {
            return Err("The list of stores is empty".to_owned());
        }
        let checked = stores.lines().filter(|it| !is_import(it));
        let missed: BTreeSet<_> = checked.filter(|it| !self.covered.contains(*it)).collect();
        if missed.is_empty() {
            return Ok(());
        }
        let missed = Vec::from_iter(missed).join("\n");
        Err(format!("No scenario in proof/src/subjects reaches these stores:\n{missed}"))
    }
}

/// The compiler lists the `use` of a function too.
fn is_import(site: &str) -> bool {
    let mut parts = site.split(':');
    let text = parts.next().and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
    let line = parts.next().and_then(|number| text.lines().nth(number.parse::<usize>().ok()? - 1));
    line.is_some_and(|line| line.starts_with("use "))
}

fn random_scenario<S: Subject>(number: u64, chance: &mut Rng) -> Scenario<S::Op> {
    let mut ops = |least, most| -> Vec<_> {
        (0..chance.usize(least..=most)).map(|_| S::random_op(chance)).collect()
    };
    Scenario::new(&format!("random {number}."), &ops(2, 5))
        .before(&ops(0, 5))
        .rival(&ops(0, 3))
        .meanwhile(&ops(1, 4))
        .meanwhile(&ops(1, 4))
}
