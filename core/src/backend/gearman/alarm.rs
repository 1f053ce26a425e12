//! Closes a connection at a set time, whatever PHP is doing, which gives its job back.
//!
//! gearmand's own `CAN_DO_TIMEOUT` is no use for a ttl: progress does not restart it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::os::fd::AsFd;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::net::{SendFlags, Shutdown, send, shutdown};

use super::connection::Connection;
use crate::Result;
use crate::error::Cannot;
use crate::os::deadline::left_until;
use crate::os::fork::{Epoch, PrivateFd};
use crate::os::thread;

/// Keeps the connection open until it fires or is dropped.
pub struct Alarm {
    shared: Arc<(Mutex<State>, Condvar)>,
    epoch: Epoch,
}

struct State {
    /// `None` once it has fired or was dropped, which ends the thread.
    socket: Option<PrivateFd>,
    due: Option<Instant>,
    last_words: Vec<u8>,
}

impl State {
    fn fire_if_due(&mut self) {
        let is_due = self.due.is_some_and(|due| due <= Instant::now());
        if let Some(socket) = self.socket.take_if(|_| is_due) {
            // Each fails only if the connection has ended anyway.
            let _ = send(&socket, &self.last_words, SendFlags::NOSIGNAL | SendFlags::DONTWAIT);
            let _ = shutdown(&socket, Shutdown::Both);
        }
    }
}

impl Alarm {
    pub fn new(connection: &Connection) -> Result<Self> {
        let action = || "start a timer for a job".to_owned();
        let socket = PrivateFd::open(|| rustix::io::fcntl_dupfd_cloexec(connection.as_fd(), 0));
        let state =
            State { socket: Some(socket.cannot(action)?), due: None, last_words: Vec::new() };
        let shared = Arc::new((Mutex::new(state), Condvar::new()));
        let alarm = Self { shared: shared.clone(), epoch: Epoch::current() };
        thread::spawn("rsipc-alarm", move || wait(&shared)).cannot(action)?;
        Ok(alarm)
    }

    /// Nothing else may write to the connection until [`Self::unset`].
    pub fn set(&self, after: Duration, last_words: Vec<u8>) {
        let mut state = self.state();
        (state.due, state.last_words) = (Some(Instant::now() + after), last_words);
        self.shared.1.notify_one();
    }

    /// False if it has fired.
    pub fn unset(&self) -> bool {
        let mut state = self.state();
        state.fire_if_due();
        state.due = None;
        state.socket.is_some()
    }

    fn is_waiting(&self) -> bool {
        self.epoch.is_current() && self.state().socket.is_some()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // A forked child may have inherited the mutex locked.
        if self.epoch.is_current() {
            self.state().socket = None;
            self.shared.1.notify_one();
        }
    }
}

fn wait((state, changed): &(Mutex<State>, Condvar)) {
    let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
    while state.socket.is_some() {
        let left = state.due.map_or(crate::time::LONGEST, left_until);
        state = changed.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0;
        state.fire_if_due();
    }
}

/// Connections that hold a job until its delay has passed.
#[derive(Default)]
pub struct Parked(RefCell<VecDeque<Alarm>>);

impl Parked {
    /// Each takes a thread and a descriptor. Past this many, the oldest job returns early.
    const MOST: usize = 64;

    pub fn add(&self, connection: Connection, delay: Duration) -> Result<()> {
        let mut parked = self.0.borrow_mut();
        parked.retain(Alarm::is_waiting);
        if parked.len() == Self::MOST {
            parked.pop_front();
        }
        let alarm = Alarm::new(&connection)?;
        alarm.set(delay, Vec::new());
        parked.push_back(alarm);
        Ok(())
    }
}
