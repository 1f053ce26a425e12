//! Tokens that no other process or thread draws, at the cost of no system call. They are not secrets.

use std::cell::Cell;

use super::fork::Epoch;

thread_local! {
    static SEEDS: Cell<Option<(Epoch, [u64; 2])>> = const { Cell::new(None) };
}

#[inline]
pub fn token() -> [u64; 2] {
    #[cfg(feature = "probe")]
    if let Some(token) = super::probe::ask(|probe| probe.token()) {
        return token;
    }
    let seeds = match SEEDS.get() {
        Some((epoch, seeds)) if epoch.is_current() => seeds,
        _ => fresh_seeds(),
    };
    let mut generators = seeds.map(fastrand::Rng::with_seed);
    let token = generators.each_mut().map(|generator| generator.u64(..));
    SEEDS.set(Some((Epoch::current(), generators.map(|generator| generator.get_seed()))));
    token
}

#[cold]
fn fresh_seeds() -> [u64; 2] {
    super::fork::watch();
    [(); 2].map(|()| getrandom::u64().expect("the kernel gives random bytes"))
}
