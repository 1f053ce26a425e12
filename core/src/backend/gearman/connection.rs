//! One socket to gearmand. Requests are gathered and sent together, and replies come in their order.
//!
//! After an error, only [`Connection::submit`]'s refusal leaves it fit for use. Dropping it gives back
//! the jobs that it holds.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};

use super::wire::{self, Assignment, Reply, Request};
use crate::name::Quoted;
use crate::net::{self, Address, Transport};
use crate::os::fork::Epoch;
use crate::{Error, ErrorKind, Result};

/// Bytes that each buffer keeps between calls.
const BUFFER: usize = 16 << 10;

pub struct Connection {
    transport: Box<dyn Transport>,
    address: Rc<Address>,
    timeout: Duration,
    epoch: Epoch,
    output: Vec<u8>,
    /// `start..end` has arrived and is not parsed yet.
    input: Vec<u8>,
    start: usize,
    end: usize,
    /// The replies that come first, and that nobody waits for.
    unwanted: usize,
    /// The deadline had passed at the last read. Without this, an endless reply would never time out.
    is_late: bool,
}

/// A job to submit.
pub struct Submission<'a> {
    pub request: Request,
    pub function: &'a [u8],
    pub unique: &'a [u8],
    /// A Unix time, for [`Request::SubmitAt`].
    pub due: Option<u64>,
    pub data: &'a [u8],
}

impl Connection {
    /// An echo shows that the server works, while a failure still has no effect.
    pub fn open(address: Rc<Address>, timeout: Duration, deadline: Instant) -> Result<Self> {
        let transport = net::connect(&address, None, deadline).map_err(|cause| {
            let cause = net::describe(&cause);
            Error::backend(format!("Cannot connect to gearmand at {address}: {cause}")).transient()
        })?;
        let mut connection = Self {
            transport,
            address,
            timeout,
            epoch: Epoch::current(),
            output: Vec::new(),
            input: vec![0; BUFFER],
            start: 0,
            end: 0,
            unwanted: 0,
            is_late: false,
        };
        connection.confirm().map(|()| connection)
    }

    pub fn deadline(&self) -> Instant {
        self.transport.socket().deadline
    }

    pub fn set_deadline(&mut self, deadline: Instant) {
        (self.transport.socket_mut().deadline, self.is_late) = (deadline, false);
    }

    /// Gives the next step the whole timeout.
    pub fn renew_deadline(&mut self) {
        self.set_deadline(Instant::now() + self.timeout);
    }

    pub fn is_own(&self) -> bool {
        self.epoch.is_current()
    }

    /// Whether it is this process's and still open, as far as that shows without waiting.
    pub fn is_open(&mut self) -> bool {
        if !self.is_own() {
            return false;
        }
        loop {
            if !matches!(self.parsed(false), Ok(None)) {
                return false;
            }
            self.make_room();
            match recv(self.transport.socket(), &mut self.input[self.end..], RecvFlags::DONTWAIT) {
                Err(Errno::AGAIN) => return true,
                Ok((length, _)) if length > 0 && self.end + length < BUFFER => self.end += length,
                _ => return false,
            }
        }
    }

    pub fn send(&mut self, request: Request, arguments: &[&[u8]]) {
        wire::write(&mut self.output, request, arguments);
    }

    /// A command of the text protocol.
    pub fn send_line(&mut self, words: &[&[u8]]) {
        self.output.extend(words.join(&b' '));
        self.output.push(b'\n');
    }

    /// Skips the reply to the last request. No reply that is wanted may be outstanding.
    pub fn ignore_reply(&mut self) {
        self.unwanted += 1;
    }

    pub fn flush(&mut self) -> Result<()> {
        let written = self.transport.write_all(&self.output);
        self.output.clear();
        self.output.shrink_to(BUFFER);
        written.map_err(|cause| self.broken(&cause))
    }

    /// Returns once the server has acted on all that was sent.
    pub fn confirm(&mut self) -> Result<()> {
        self.send(Request::Echo, &[b"rsipc"]);
        match self.reply()? {
            Reply::Echo => Ok(()),
            other => Err(self.unexpected(&other)),
        }
    }

    pub fn is_settled(&self) -> bool {
        self.unwanted == 0
    }

    pub fn reply(&mut self) -> Result<Reply> {
        self.flush()?;
        loop {
            if let Some(reply) = self.parsed(false)? {
                return Ok(reply);
            }
            self.read()?;
        }
    }

    /// For a sleeping worker whose socket is readable: whether there may be a job.
    pub fn was_woken(&mut self) -> Result<bool> {
        self.read()?;
        Ok(self.parsed(true)?.is_some())
    }

    pub fn line(&mut self) -> Result<Vec<u8>> {
        match self.reply()? {
            Reply::Line(line) => Ok(line),
            other => Err(self.unexpected(&other)),
        }
    }

    /// The reply to a text command that gives a list.
    pub fn each_line(&mut self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        loop {
            match &*self.line()? {
                b"." => return Ok(()),
                line => visit(line),
            }
        }
    }

    /// Asks for a job of these functions and no others. [`Self::assignment`] has the reply.
    pub fn send_grab(&mut self, functions: &[&[u8]]) {
        self.send(Request::ResetAbilities, &[]);
        functions.iter().for_each(|function| self.send(Request::CanDo, &[function]));
        self.send(Request::GrabJob, &[]);
    }

    pub fn assignment(&mut self) -> Result<Option<Assignment>> {
        match self.reply()? {
            Reply::Assigned(job) => Ok(Some(job)),
            Reply::NoJob => Ok(None),
            other => Err(self.unexpected(&other)),
        }
    }

    /// As [`Self::assignment`], for a job of any size. [`Self::pass_on`] must have the bytes that are
    /// counted beside it, which its data lacks.
    pub fn any_assignment(&mut self) -> Result<Option<(Assignment, usize)>> {
        match self.reply()? {
            Reply::Assigned(job) => Ok(Some((job, 0))),
            Reply::Oversized(job, unread) => Ok(Some((job, unread))),
            Reply::NoJob => Ok(None),
            other => Err(self.unexpected(&other)),
        }
    }

    /// Reads so many bytes, piece by piece.
    pub fn pass_on(
        &mut self,
        mut left: usize,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        while left > 0 {
            if self.start == self.end {
                self.renew_deadline();
                self.read()?;
            }
            let piece = self.start..self.end.min(self.start + left);
            (self.start, left) = (piece.end, left - piece.len());
            take(&self.input[piece])?;
        }
        Ok(())
    }

    /// Sends bytes as they are, for a packet that is too long to gather.
    pub fn send_piece(&mut self, piece: &[u8]) -> Result<()> {
        self.renew_deadline();
        self.output.extend(piece);
        self.flush()
    }

    pub fn send_job(&mut self, job: &Submission) {
        let Submission { request, function, unique, due, data } = *job;
        match due {
            Some(due) => self.send(request, &[function, unique, due.to_string().as_bytes(), data]),
            None => self.send(request, &[function, unique, data]),
        }
    }

    /// The handle of the job that [`Self::send_job`] sent.
    pub fn created(&mut self) -> Result<Vec<u8>> {
        let failure = match self.reply() {
            Ok(Reply::Created { handle }) => return Ok(handle),
            Ok(Reply::Error { text, .. }) if text.starts_with(b"Job queue is full") => {
                let limit = format!("The queue has reached its maxqueue on {}", self.address);
                return Err(Error::new(ErrorKind::Full, limit));
            }
            Ok(refusal @ Reply::Error { .. }) => return Err(self.unexpected(&refusal)),
            Ok(other) => self.unexpected(&other),
            Err(error) => error,
        };
        Err(failure.with_kind(ErrorKind::Backend { may_have_run: true }))
    }

    pub fn submit(&mut self, job: &Submission) -> Result<Vec<u8>> {
        self.send_job(job);
        // gearmand ignores a packet that it has only a part of.
        self.flush()?;
        self.created()
    }

    pub fn unexpected(&self, reply: &Reply) -> Error {
        match reply {
            Reply::Error { code, text } => {
                let (address, code, text) = (&self.address, Quoted(code), Quoted(text));
                Error::backend(format!("gearmand at {address} refused with {code}: {text}"))
            }
            Reply::Oversized(_, length) => self.damaged(&format!("a job of {length} bytes")),
            _ => self.damaged("a reply that does not fit the request. Is it a Gearman server?"),
        }
    }

    fn parsed(&mut self, wants_noop: bool) -> Result<Option<Reply>> {
        loop {
            let parsed = wire::parse(&self.input[self.start..self.end]);
            let Some((reply, length)) = parsed.map_err(|what| self.damaged(&what))? else {
                return Ok(None);
            };
            self.start += length;
            match reply {
                Reply::Noop if !wants_noop => {}
                Reply::Line(_) | Reply::NoJob if self.unwanted > 0 => self.unwanted -= 1,
                reply => return Ok(Some(reply)),
            }
        }
    }

    /// The buffer grows with what arrives, and not with the length that a packet claims.
    fn make_room(&mut self) {
        if self.start > 0 {
            self.input.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end == self.input.len() {
            self.input.resize(self.end + self.end / 2, 0);
        } else if self.end == 0 && self.input.len() > BUFFER {
            self.input = vec![0; BUFFER];
        }
    }

    fn read(&mut self) -> Result<()> {
        let is_late = Instant::now() > self.deadline();
        if std::mem::replace(&mut self.is_late, is_late) {
            return Err(self.broken(&io::ErrorKind::TimedOut.into()));
        }
        self.make_room();
        match self.transport.read(&mut self.input[self.end..]) {
            Ok(0) => return Err(self.broken(&io::Error::other("it closed the connection"))),
            Ok(length) => self.end += length,
            Err(cause) => return Err(self.broken(&cause)),
        }
        Ok(())
    }

    fn broken(&self, cause: &io::Error) -> Error {
        let (address, cause) = (&self.address, net::describe(cause));
        Error::backend(format!("No reply from gearmand at {address}: {cause}")).transient()
    }

    fn damaged(&self, what: &str) -> Error {
        Error::backend(format!("The server at {} sent {what}", self.address))
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.transport.socket().as_fd()
    }
}
