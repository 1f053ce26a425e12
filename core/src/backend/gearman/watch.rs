//! A worker's sleep, until a server wakes it or delayed jobs may have fallen due.

use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};

use super::Gearman;
use super::connection::Connection;
use super::delayed;
use super::wire::Request;
use crate::Result;
use crate::os::clock;
use crate::queue::{QueueWatch, RawQueue, TakeResult};

/// gearmand wakes a worker at once and without end for a job that it will not hand out, as when another
/// program's delayed job holds back those of low priority. So past this many wake-ups in a second, each
/// costs a nap.
const FREE_WAKE_UPS: u32 = 200;
const NAP: Duration = Duration::from_millis(20);

pub struct Sleeper {
    gearman: Rc<Gearman>,
    functions: Vec<Vec<u8>>,
    /// The connections that have said PRE_SLEEP, each with its server's position.
    asleep: Vec<(usize, Connection)>,
    has_news: bool,
    second: u64,
    wake_ups: u32,
}

impl Sleeper {
    pub fn new(gearman: Rc<Gearman>, functions: Vec<Vec<u8>>) -> Self {
        let second = delayed::second();
        Self { gearman, functions, asleep: Vec::new(), has_news: false, second, wake_ups: 0 }
    }

    /// A server that fails here is left for the next `take` to notice.
    fn lie_down(&mut self) {
        let servers = &self.gearman.servers;
        let deadline = Instant::now() + servers.timeout;
        for server in servers.all.iter().filter(|server| server.is_up()) {
            let Ok(mut connection) = server.connection(deadline) else { continue };
            // gearmand wakes a connection only once between two grabs. This one can find nothing.
            connection.send_grab(&[]);
            connection.ignore_reply();
            self.functions.iter().for_each(|function| connection.send(Request::CanDo, &[function]));
            connection.send(Request::PreSleep, &[]);
            if connection.flush().is_ok() {
                self.asleep.push((server.position, connection));
            }
        }
    }

    /// With `--worker-wakeup`, a connection that stayed asleep would use up another worker's wake-up.
    fn get_up(&mut self) {
        for (position, mut connection) in self.asleep.drain(..).filter(|(_, it)| it.is_own()) {
            connection.send(Request::ResetAbilities, &[]);
            if connection.flush().is_ok() {
                self.gearman.servers.all[position].keep(connection);
            }
        }
    }

    /// Whether a server woke the worker or went away. `None` after the time, or a signal.
    fn listen(&mut self, at_most: Duration) -> Option<bool> {
        let sockets = self.asleep.iter().map(|(_, it)| PollFd::new(it, PollFlags::IN));
        let mut sockets = Vec::from_iter(sockets);
        poll(&mut sockets, Some(&clock::timespec(at_most))).ok()?;
        let readable = sockets.iter().position(|socket| !socket.revents().is_empty())?;
        let connection = &mut self.asleep[readable].1;
        connection.renew_deadline();
        let woken = connection.was_woken();
        if let Ok(false) = woken {
            return Some(false);
        }
        let (position, connection) = self.asleep.swap_remove(readable);
        if woken.is_ok() {
            self.gearman.servers.all[position].keep(connection);
        }
        Some(true)
    }
}

impl QueueWatch for Sleeper {
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        if self.wake_ups > FREE_WAKE_UPS {
            clock::nap(NAP.min(at_most));
        }
        if self.asleep.is_empty() {
            self.lie_down();
        }
        let is_deaf = self.asleep.is_empty();
        let is_woken = self.listen(at_most.min(delayed::until_next_second())) == Some(true);
        let second = delayed::second();
        let is_new_second = std::mem::replace(&mut self.second, second) != second;
        self.wake_ups = if is_new_second { 0 } else { self.wake_ups + u32::from(is_woken) };
        self.has_news = is_woken || is_new_second || is_deaf || at_most.is_zero();
        if self.has_news {
            self.get_up();
        }
        Ok(())
    }

    /// Before the first sleep there is nothing to ask: gearmand answers a PRE_SLEEP at once if it has a job.
    fn take(&mut self, queue: Rc<dyn RawQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
        if self.has_news { queue.take(ttl) } else { Ok(TakeResult::Nothing { retry_in: None }) }
    }
}

impl Drop for Sleeper {
    fn drop(&mut self) {
        self.get_up();
    }
}
