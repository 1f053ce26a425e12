//! Unique 128-bit tokens from a thread-local generator (`fastrand`), which the kernel seeds again after
//! each fork. They cost no system call, and are not secrets.

use std::cell::Cell;

use super::fork::Epoch;

thread_local! {
    static SEEDS: (Cell<Option<Epoch>>, Cell<[u64; 2]>) = const { (Cell::new(None), Cell::new([0; 2])) };
}

#[inline]
pub fn token() -> [u64; 2] {
    #[cfg(feature = "probe")]
    if let Some(token) = super::probe::ask(|probe| probe.token()) {
        return token;
    }
    SEEDS.with(|(epoch, seeds)| {
        if !epoch.get().is_some_and(Epoch::is_current) {
            seeds.set(fresh_seeds());
            epoch.set(Some(Epoch::current()));
        }
        let mut generators = seeds.get().map(fastrand::Rng::with_seed);
        let token = generators.each_mut().map(|generator| generator.u64(..));
        seeds.set(generators.map(|generator| generator.get_seed()));
        token
    })
}

/// From 0 to 1, for jitter.
pub fn fraction() -> f64 {
    token()[0] as f64 / u64::MAX as f64
}

#[cold]
fn fresh_seeds() -> [u64; 2] {
    super::fork::watch();
    [(); 2].map(|()| getrandom::u64().expect("the kernel gives random bytes"))
}
