//! What a table may answer.

use super::{COUNTER, Key, OLD_ENTRIES, Op};
use crate::history::{Reply, Turn};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry {
    value: i64,
    expires: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    entries: [Option<Entry>; COUNTER as usize + 1],
    has_others: bool,
    is_flooded: bool,
    has_lapsed: bool,
    is_inherited: bool,
}

impl State {
    pub fn outcomes(&self, turn: &Turn<Op>) -> Vec<(Reply, Self)> {
        let meets = |wanted: fn(&Op) -> bool| wanted(turn.op) || turn.overlaps(wanted);
        let is_flooding = meets(|op| *op == Op::Flood);
        let mut state = self.clone();
        state.is_flooded |= meets(|op| matches!(op, Op::Flood | Op::Pack));
        state.has_others |=
            state.is_flooded || meets(|op| matches!(op, Op::Crowd(_) | Op::Ballast(_) | Op::Churn));

        let mut outcomes = Vec::new();
        // A stopped process holds up nobody, unless it has the last of the room or is replacing the file.
        let is_read = matches!(turn.op, Op::Get(_) | Op::Scan | Op::Count | Op::Tally);
        let is_removing = turn.overlaps(|op| matches!(op, Op::Clear | Op::Destroy));
        if !turn.is_alone() && (self.is_inherited || !is_read && (state.is_flooded || is_removing))
        {
            outcomes.push((Reply::Timeout, state.clone()));
        }
        if state.is_flooded && !is_read && *turn.op != Op::FillUp {
            outcomes.push((Reply::Full, state.clone()));
        }
        // A touch that began in time brings back an entry that was seen to expire meanwhile.
        for (_, op) in turn.beside.iter().filter(|_| is_read && self.has_lapsed) {
            if let Op::Touch(key, _) = op {
                outcomes.push((state.without(*key).apply(turn), state.clone()));
            }
        }
        for mut next in if is_flooding { state.after_evictions() } else { vec![state] } {
            let reply = next.apply(turn);
            // A ttl counts from some moment during the call.
            if let Op::SetTimed(key, _) | Op::Touch(key, true) = *turn.op
                && turn.overlaps(|op| *op == Op::Lapse)
            {
                outcomes.push((reply.clone(), next.without(key)));
            }
            outcomes.push((reply, next));
        }
        outcomes
    }

    fn apply(&mut self, turn: &Turn<Op>) -> Reply {
        let found =
            |entry: Option<Entry>| entry.map_or(Reply::Absent, |it| Reply::Number(it.value));
        match *turn.op {
            Op::Get(key) => return found(*self.entry(key)),
            Op::Pull(key) => return found(self.entry(key).take()),
            Op::Set(key, value) | Op::SetTimed(key, value) => {
                let expires = matches!(turn.op, Op::SetTimed(..));
                *self.entry(key) = Some(Entry { value: value.into(), expires });
            }
            Op::Add(key, value) => {
                let was_absent = self.entry(key).is_none();
                self.entry(key).get_or_insert(Entry { value: value.into(), expires: false });
                return Reply::Flag(was_absent);
            }
            Op::CompareAndSet(key, old, new) => {
                let entry = self.entry(key).as_mut().filter(|entry| entry.value == i64::from(old));
                return Reply::Flag(entry.map(|entry| entry.value = new.into()).is_some());
            }
            Op::Increment => {
                let entry = self.entry(COUNTER).get_or_insert(Entry { value: 0, expires: false });
                entry.value += 1;
                return Reply::Number(entry.value);
            }
            Op::Touch(key, expires) => {
                let entry = self.entry(key).as_mut();
                return Reply::Flag(entry.map(|entry| entry.expires = expires).is_some());
            }
            Op::Scan => return self.scan(turn),
            Op::Count => return self.count(turn),
            Op::Tally => return Reply::Flag(true),
            Op::Clear | Op::Destroy | Op::FillUp => self.entries = Default::default(),
            Op::Inherit => {
                self.is_inherited = true;
                for (key, value, expires) in OLD_ENTRIES {
                    *self.entry(key) = Some(Entry { value: value.into(), expires });
                }
            }
            Op::Lapse => {
                self.has_lapsed = true;
                self.entries = self.entries.map(|entry| entry.filter(|entry| !entry.expires));
            }
            Op::Grow
            | Op::Intend(..)
            | Op::Crowd(_)
            | Op::Flood
            | Op::Ballast(_)
            | Op::Pack
            | Op::Unload
            | Op::Churn
            | Op::Stats => {}
        }
        Reply::Done
    }

    /// Exact, but for the keys that were changed during the count. One of those may be counted twice.
    fn count(&self, turn: &Turn<Op>) -> Reply {
        let is_changing =
            |key: &Key| turn.was_interrupted() && turn.overlaps(|op| may_change(op, *key));
        let (changing, settled): (Vec<_>, Vec<_>) = (0..=COUNTER).partition(is_changing);
        let least = settled.iter().flat_map(|key| self.entries[usize::from(*key)]).count() as i64;
        let most = if self.has_others { i64::MAX } else { least + 2 * changing.len() as i64 };
        match *turn.reply {
            Reply::Number(count) => Reply::Number(count.clamp(least, most)),
            _ => Reply::Number(least),
        }
    }

    /// Exact for each key that nobody changed during the scan.
    fn scan(&self, turn: &Turn<Op>) -> Reply {
        let seen = if let Reply::Numbers(numbers) = turn.reply { &numbers[..] } else { &[] };
        let value_of = |key: Key| match turn.was_paused && turn.overlaps(|op| may_change(op, key)) {
            true => seen.chunks(2).find(|pair| pair[0] == i64::from(key)).map(|pair| pair[1]),
            false => self.entries[usize::from(key)].map(|entry| entry.value),
        };
        let pairs = (0..=COUNTER).filter_map(|key| Some([key.into(), value_of(key)?]));
        Reply::Numbers(pairs.flatten().collect())
    }

    fn after_evictions(self) -> Vec<Self> {
        let mut states = vec![self.clone()];
        for key in (0..=COUNTER).filter(|&key| self.entries[usize::from(key)].is_some()) {
            states.extend(states.iter().map(|state| state.without(key)).collect::<Vec<_>>());
        }
        states
    }

    fn without(&self, key: Key) -> Self {
        let mut next = self.clone();
        *next.entry(key) = None;
        next
    }

    fn entry(&mut self, key: Key) -> &mut Option<Entry> {
        &mut self.entries[usize::from(key)]
    }
}

fn may_change(op: &Op, key: Key) -> bool {
    match *op {
        Op::Set(it, _) | Op::SetTimed(it, _) | Op::Add(it, _) => it == key,
        Op::CompareAndSet(it, ..) | Op::Pull(it) | Op::Touch(it, _) => it == key,
        Op::Increment => key == COUNTER,
        Op::Clear | Op::Destroy | Op::Flood | Op::FillUp | Op::Lapse => true,
        Op::Get(_) | Op::Scan | Op::Count | Op::Grow | Op::Crowd(_) | Op::Tally => false,
        Op::Ballast(_) | Op::Pack | Op::Unload | Op::Churn | Op::Stats | Op::Inherit => false,
        Op::Intend(..) => false,
    }
}
