//! A process that runs errands as fast as it can, and notes each reply in a file.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::time::Instant;

use fastrand::Rng;
use nanoserde::{DeJson, SerJson};

use crate::child::Child;
use crate::history::{Call, Reply};
use crate::namespace;
use crate::subjects::Subject;

/// Room for the processes that one client counts as.
const LIVES: usize = 1000;
/// Enough to load each script.
const ERRANDS_TO_WARM_UP: usize = 20;

#[derive(SerJson, DeJson)]
struct Note {
    start: u64,
    end: u64,
    reply: Reply,
}

/// A failed call leaves a client in doubt about what it holds. So it drops its objects and goes on
/// as a new process, whose predecessor has died.
fn ends_a_life(reply: &Reply) -> bool {
    matches!(reply, Reply::Unknown | Reply::Unreachable(_))
}

pub struct Client<S: Subject> {
    child: Child,
    number: usize,
    ops: Vec<S::Op>,
    notes: File,
    origin: Instant,
    started: u64,
}

pub fn since(origin: Instant) -> u64 {
    origin.elapsed().as_nanos() as u64
}

impl<S: Subject> Client<S> {
    /// One that `rests` stops after its first errands, with its connections open, until `resume`.
    pub fn start(dsn: &str, number: usize, origin: Instant, rests: bool, chance: &mut Rng) -> Self {
        let errands = Vec::from_iter((0..LIVES / 5).map(|_| S::errand(chance)));
        let rest_at = rests.then(|| errands[..ERRANDS_TO_WARM_UP].concat().len());
        let ops = errands.concat();
        let (mut notes, started) = (tempfile::tempfile().expect("a file"), since(origin));
        let child = Child::start(|mut line| {
            let backend = namespace::open(dsn);
            let mut subject = S::new(backend.clone());
            for (position, op) in ops.iter().enumerate() {
                if rest_at == Some(position) {
                    line.send(&true);
                    line.receive::<bool>();
                }
                let (start, reply) = (since(origin), subject.reply_to(op));
                let note = Note { start, end: since(origin), reply };
                notes
                    .write_all((note.serialize_json() + "\n").as_bytes())
                    .expect("room for a note");
                if ends_a_life(&note.reply) {
                    subject = S::new(backend.clone());
                }
            }
        });
        Self { child, number, ops, notes, origin, started }
    }

    pub fn await_rest(&mut self) {
        self.child.line.receive::<bool>().expect("the client gets through its first errands");
    }

    pub fn resume(&mut self) {
        self.child.line.send(&true);
    }

    /// A measure of how far it has got.
    pub fn progress(&self) -> u64 {
        self.notes.metadata().expect("its length").len()
    }

    /// On a server, what a dead process has sent may yet arrive, and its leases last for a while.
    pub fn kill(mut self, is_remote: bool) -> Vec<Call<S::Op>> {
        drop(self.child);
        let gone = if is_remote { u64::MAX } else { since(self.origin) };
        let mut text = String::new();
        self.notes.rewind().and_then(|()| self.notes.read_to_string(&mut text)).expect("its notes");
        let mut notes = text.lines().map_while(|line| Note::deserialize_json(line).ok());

        let (mut history, mut process, mut last) = (Vec::new(), self.number * LIVES, self.started);
        let mut note = |process, op, reply, start, end| {
            history.push(Call { process, op, reply, start, end, was_paused: true });
        };
        for op in self.ops {
            let Some(Note { start, end, reply }) = notes.next() else {
                note(process, Some(op), Reply::Unknown, last, gone);
                break;
            };
            last = end;
            match reply {
                _ if ends_a_life(&reply) && !S::is_all_or_nothing(&op) => {
                    note(process, Some(op), Reply::Unknown, start, gone);
                }
                // It says that nothing was changed, so the model must do without it.
                Reply::Unreachable(_) => {}
                ref reply => note(process, Some(op), reply.clone(), start, end),
            }
            if ends_a_life(&reply) {
                note(process, None, Reply::Done, last, gone);
                process += 1;
            }
        }
        note(process, None, Reply::Done, last, gone);
        history
    }
}
