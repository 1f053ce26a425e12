//! A history of errands, taken job by job, or batch by batch. No id is pushed twice in it.

use std::collections::{BTreeSet, HashSet};

use super::{Id, Op};
use crate::history::{Call, Judgement, Reply};

/// The ids of one batch, which is also one group, differ only below this.
pub const IDS_PER_PART: Id = 4;

fn part_of(id: impl Into<i64>) -> i64 {
    id.into() / i64::from(IDS_PER_PART)
}

fn pushed(call: &Call<Op>) -> impl Iterator<Item = i64> {
    call.op.iter().flat_map(Op::pushes).map(i64::from)
}

fn delivered(call: &Call<Op>) -> &[i64] {
    match (call.op, &call.reply) {
        (Some(Op::Pop | Op::Await), Reply::Numbers(job)) => &job[..1],
        (Some(Op::Drain), Reply::Numbers(ids)) => ids,
        _ => &[],
    }
}

/// What each part's life looks like with no other job around. The order between parts is lost.
pub fn split(history: &[Call<Op>]) -> Vec<Vec<Call<Op>>> {
    let ids = history.iter().flat_map(delivered).copied().chain(history.iter().flat_map(pushed));
    BTreeSet::from_iter(ids.map(part_of)).into_iter().map(|part| life_of(part, history)).collect()
}

fn life_of(part: i64, history: &[Call<Op>]) -> Vec<Call<Op>> {
    let mut workers = HashSet::new();
    let calls = history.iter().filter_map(|call| match (call.op, &call.reply) {
        (Some(Op::Drain), Reply::Numbers(ids)) => {
            let reply =
                Reply::Numbers(ids.iter().copied().filter(|&id| part_of(id) == part).collect());
            Some(Call { reply, ..call.clone() })
        }
        (Some(Op::Pop | Op::Await), Reply::Numbers(job)) => {
            workers.remove(&call.process);
            (part_of(job[0]) == part && workers.insert(call.process)).then(|| call.clone())
        }
        (None | Some(Op::Pop | Op::Await), _) | (_, Reply::Fault(_) | Reply::Panic) => {
            Some(call.clone())
        }
        (Some(Op::Push(id) | Op::PushMany(id, _) | Op::Cancel(id)), _) => {
            (part_of(id) == part).then(|| call.clone())
        }
        _ => workers.contains(&call.process).then(|| call.clone()),
    });
    calls.collect()
}

/// Each push that was confirmed is delivered unless it was cancelled, and nothing that was never pushed.
pub fn check_deliveries(history: &[Call<Op>]) -> Judgement {
    let confirmed = history.iter().filter(|call| call.reply == Reply::Done).flat_map(pushed);
    let delivered = BTreeSet::from_iter(history.iter().flat_map(delivered).copied());
    let cancelled = history.iter().filter_map(|call| match call.op {
        Some(Op::Cancel(id)) => Some(i64::from(id)),
        _ => None,
    });
    let lost = &(&BTreeSet::from_iter(confirmed) - &delivered) - &cancelled.collect();
    let invented = &delivered - &history.iter().flat_map(pushed).collect();
    match lost.is_empty() && invented.is_empty() {
        true => Ok(()),
        false => Err(format!("Jobs lost: {lost:?}. Jobs invented: {invented:?}")),
    }
}
