//! Histories: real processes in real time, with nothing simulated, are killed at random while they
//! work. On Redis their connections are cut and the master changes too.

mod client;
mod redis;

use std::time::{Duration, Instant};

use fastrand::Rng;

use self::client::{Client, since};
use self::redis::{LEASE, Servers};
use crate::history::{self, Call, Reply};
use crate::namespace::{self, Namespace};
use crate::subjects::Subject;
use crate::subjects::atomic::Counter;
use crate::subjects::limiter::Limits;
use crate::subjects::locks::{Locks, Semaphores};
use crate::subjects::queue::Jobs;
use crate::subjects::table::Keys;
use crate::{Effort, Verdict};

const CLIENTS: usize = 3;
const KILLS: usize = 4;
/// Before a kill, the clients write this many bytes of notes, unless they are held up.
const WORK: std::ops::Range<u64> = 500..8000;
const HELD_UP: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    /// On shm.
    Kills,
    /// On `local://`. All that follow are on Redis, and come on top of kills.
    Disk,
    Cuts,
    Handover,
    /// `SENTINEL FAILOVER` while the clients are idle. The old master goes on taking writes.
    Sentinel,
    Crash,
}

impl Trouble {
    fn is_remote(self) -> bool {
        !matches!(self, Self::Kills | Self::Disk)
    }
}

#[derive(Default)]
struct Tally {
    histories: usize,
    calls: usize,
    in_doubt: usize,
    /// The machine stood still for so long that live clients may have lost their leases.
    void: usize,
}

pub fn check(effort: &Effort) -> Verdict {
    let mut tally = Tally::default();
    check_subject::<Locks>(effort, true, &mut tally)?;
    check_subject::<Semaphores>(effort, effort.is_long, &mut tally)?;
    check_subject::<Counter>(effort, effort.is_long, &mut tally)?;
    check_subject::<Keys>(effort, true, &mut tally)?;
    check_subject::<Limits>(effort, effort.is_long, &mut tally)?;
    check_subject::<Jobs>(effort, true, &mut tally)?;
    let Tally { histories, calls, in_doubt, void } = tally;
    Ok(format!("{histories} histories of {calls} calls, {in_doubt} cut short; {void} were void"))
}

fn check_subject<S: Subject>(
    effort: &Effort,
    fails_over: bool,
    tally: &mut Tally,
) -> Result<(), String> {
    let failovers = if fails_over { effort.pick(1, 10) } else { 0 };
    let plan = [
        (Trouble::Kills, effort.pick(10, 500)),
        (Trouble::Disk, if S::NAME == Jobs::NAME { effort.pick(5, 300) } else { 0 }),
        (Trouble::Cuts, effort.pick(1, 30)),
        (Trouble::Handover, failovers),
        (Trouble::Sentinel, failovers),
        (Trouble::Crash, if S::DESPITE_LOSS.is_some() { failovers } else { 0 }),
    ];
    for (trouble, count) in plan {
        let name = format!("{}: {trouble:?}", S::NAME).to_lowercase();
        let (mut chance, mut left) = (Rng::with_seed(effort.seed), count);
        while left > 0 && effort.includes(&name) {
            let history = record::<S>(trouble, &mut chance);
            let judgement = match trouble {
                Trouble::Crash => S::check_despite_loss(&history),
                Trouble::Kills | Trouble::Disk => history::check::<S>(&history),
                _ => S::split(&history).iter().try_for_each(|part| history::check::<S>(part)),
            };
            if judgement.is_err() && trouble.is_remote() && has_stalled(&history) && tally.void < 5
            {
                tally.void += 1;
                continue;
            }
            judgement.map_err(|failure| format!("In the history \"{name}\":\n{failure}"))?;
            left -= 1;
            tally.histories += 1;
            tally.calls += history.iter().filter(|call| call.op.is_some()).count();
            tally.in_doubt += history.iter().filter(|call| call.reply == Reply::Unknown).count();
        }
    }
    Ok(())
}

/// Whether a client went without a reply for the time after which docs/redis.md lets a lease lapse.
fn has_stalled<Op>(history: &[Call<Op>]) -> bool {
    let answered = history.iter().filter(|call| call.process != 0 && call.is_bounded());
    let stall = (LEASE * 2 / 3).as_nanos() as u64;
    let answered = Vec::from_iter(answered);
    answered
        .array_windows()
        .any(|[one, next]| one.process == next.process && next.end - one.start > stall)
}

fn record<S: Subject>(trouble: Trouble, chance: &mut Rng) -> Vec<Call<S::Op>> {
    let namespace = if trouble == Trouble::Disk { Namespace::local() } else { Namespace::new() };
    let is_remote = trouble.is_remote();
    let mut servers = is_remote.then(|| Servers::start(trouble != Trouble::Cuts, chance.u64(..)));
    if let (Some(servers), Trouble::Sentinel) = (&mut servers, trouble) {
        servers.start_sentinel();
    }
    let direct = servers.as_ref().map_or(namespace.dsn(), |servers| servers.dsn("master"));
    let dsn = match (trouble, &servers) {
        (Trouble::Cuts, Some(servers)) => servers.dsn("proxy"),
        // A paused master asks its replica for no confirmation, and this handover needs none.
        (Trouble::Handover, _) => direct.clone() + "&replicas=0",
        (Trouble::Crash, _) => direct.clone() + S::DESPITE_LOSS.unwrap_or_default(),
        _ => direct.clone(),
    };

    let (origin, mut history, mut numbers) = (Instant::now(), Vec::new(), 1..);
    let mut start = |rests, chance: &mut Rng| {
        Client::<S>::start(&dsn, numbers.next().unwrap(), origin, rests, chance)
    };
    let rests = trouble == Trouble::Sentinel;
    let mut clients = Vec::from_iter((0..CLIENTS).map(|_| start(rests, chance)));
    for round in 0..=KILLS {
        let_work(&clients, chance);
        match (&mut servers, trouble, round) {
            (Some(servers), Trouble::Handover, 0) => servers.hand_over(),
            (Some(servers), Trouble::Sentinel, 0) => {
                clients.iter_mut().for_each(Client::await_rest);
                servers.fail_over();
                // A newcomer works on the new master before the others wake.
                clients.push(start(false, chance));
                let_work(&clients, chance);
                clients[..CLIENTS].iter_mut().for_each(Client::resume);
            }
            (Some(servers), Trouble::Crash, 0) => servers.crash(|| let_work(&clients, chance)),
            // A dead holder would keep the others idle for the rest of a short history.
            (Some(_), _, 0..3) => {}
            _ => {
                history.extend(clients.swap_remove(chance.usize(..CLIENTS)).kill(is_remote));
                clients.push(start(false, chance));
            }
        }
    }
    history.extend(clients.into_iter().flat_map(|client| client.kill(is_remote)));

    let mut auditor = S::new(namespace::open(&direct));
    for op in S::epilogue() {
        let (start, reply) = (since(origin), auditor.reply_to(&op));
        let end = since(origin);
        history.push(Call { process: 0, op: Some(op), reply, start, end, was_paused: false });
    }
    history
}

fn let_work<S: Subject>(clients: &[Client<S>], chance: &mut Rng) {
    let progress = || clients.iter().map(Client::progress).sum::<u64>();
    let (goal, start) = (progress() + chance.u64(WORK), Instant::now());
    while progress() < goal && start.elapsed() < HELD_UP {
        std::thread::sleep(Duration::from_micros(100));
    }
}
