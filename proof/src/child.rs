//! A forked process, and a line to it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fork::Fork;
use nanoserde::{DeJson, SerJson};
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, set_parent_process_death_signal, waitpid,
};

/// A process that says nothing for this long hangs.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Line(BufReader<UnixStream>);

impl Line {
    /// A message to a dead process is dropped: the next `receive` tells.
    pub fn send(&mut self, message: &impl SerJson) {
        let _ = self.0.get_mut().write_all((message.serialize_json() + "\n").as_bytes());
    }

    /// `None` when the other side has died or hangs.
    pub fn receive<T: DeJson>(&mut self) -> Option<T> {
        let mut text = String::new();
        self.0.read_line(&mut text).ok()?;
        T::deserialize_json(text.strip_suffix('\n')?).ok()
    }
}

/// Dropping it kills the process, and returns when it is gone.
pub struct Child {
    pid: Pid,
    pub line: Line,
}

impl Child {
    pub fn start(body: impl FnOnce(Line)) -> Self {
        let (ours, theirs) = UnixStream::pair().expect("a pair of sockets");
        match fork::fork().expect("a new process") {
            Fork::Parent(pid) => {
                ours.set_read_timeout(Some(PATIENCE)).expect("the timeout is not zero");
                let pid = Pid::from_raw(pid).expect("a child's id is positive");
                Self { pid, line: Line(BufReader::new(ours)) }
            }
            Fork::Child => {
                drop(ours);
                let _ = set_parent_process_death_signal(Some(Signal::KILL));
                let _ = catch_unwind(AssertUnwindSafe(|| body(Line(BufReader::new(theirs)))));
                die()
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = kill_process(self.pid, Signal::KILL);
        let _ = waitpid(Some(self.pid), WaitOptions::empty());
    }
}

/// Ends this process with no chance to clean up.
pub fn die() -> ! {
    let _ = kill_process(getpid(), Signal::KILL);
    unreachable!("nothing survives SIGKILL")
}
