//! A history of errands, taken job by job. No id is pushed twice in it.

use std::collections::{BTreeSet, HashSet};

use super::Op;
use crate::history::{Call, Judgement, Reply};

fn pushed(call: &Call<Op>) -> Option<i64> {
    if let Some(Op::Push(id)) = call.op { Some(id.into()) } else { None }
}

fn delivered(call: &Call<Op>) -> &[i64] {
    match (call.op, &call.reply) {
        (Some(Op::Pop | Op::Await), Reply::Numbers(job)) => &job[..1],
        (Some(Op::Drain), Reply::Numbers(ids)) => ids,
        _ => &[],
    }
}

/// What each job's life looks like with no other job around. The order of jobs is lost.
pub fn split(history: &[Call<Op>]) -> Vec<Vec<Call<Op>>> {
    let ids = history.iter().flat_map(delivered).copied().chain(history.iter().filter_map(pushed));
    BTreeSet::from_iter(ids).into_iter().map(|id| life_of(id, history)).collect()
}

fn life_of(id: i64, history: &[Call<Op>]) -> Vec<Call<Op>> {
    let mut workers = HashSet::new();
    let part = history.iter().filter_map(|call| match (call.op, &call.reply) {
        (Some(Op::Drain), Reply::Numbers(ids)) => {
            let reply = Reply::Numbers(ids.iter().copied().filter(|it| *it == id).collect());
            Some(Call { reply, ..call.clone() })
        }
        (Some(Op::Pop | Op::Await), Reply::Numbers(job)) => {
            workers.remove(&call.process);
            (job[0] == id && workers.insert(call.process)).then(|| call.clone())
        }
        (None | Some(Op::Pop | Op::Await), _) | (_, Reply::Fault(_) | Reply::Panic) => {
            Some(call.clone())
        }
        (Some(Op::Push(_)), _) => (pushed(call) == Some(id)).then(|| call.clone()),
        _ => workers.contains(&call.process).then(|| call.clone()),
    });
    part.collect()
}

/// Each push that was confirmed is delivered, and nothing that was never pushed.
pub fn check_deliveries(history: &[Call<Op>]) -> Judgement {
    let confirmed = history.iter().filter(|call| call.reply == Reply::Done).filter_map(pushed);
    let delivered = BTreeSet::from_iter(history.iter().flat_map(delivered).copied());
    let lost = &BTreeSet::from_iter(confirmed) - &delivered;
    let invented = &delivered - &history.iter().filter_map(pushed).collect();
    match lost.is_empty() && invented.is_empty() {
        true => Ok(()),
        false => Err(format!("Jobs lost: {lost:?}. Jobs invented: {invented:?}")),
    }
}
