//! One socket: frames out, methods and messages in, and heartbeats both ways.

use std::io;
use std::time::{Duration, Instant};

use amq_protocol::frame::{AMQPFrame, FRAME_OVERHEAD, gen_frame};
use amq_protocol::protocol::AMQPClass;
use amq_protocol::protocol::constants::{FRAME_BODY, FRAME_END, FRAME_HEADER, FRAME_HEARTBEAT};
use rustix::event::{PollFd, PollFlags, poll};

use super::decoder::{Decoder, Incoming};
use crate::net::Transport;
use crate::os::clock::timespec;

/// A buffer that one large message has grown beyond this is not kept.
const KEPT_BUFFER: usize = 64 * 1024;
/// Of a content header, before its properties.
const CONTENT_HEADER: usize = 12;
/// The broker counts as gone after so many heartbeat intervals of silence.
const SILENT_INTERVALS: u32 = 3;

/// A step that times out can be taken up again. After any other error it must be dropped.
pub struct Wire {
    stream: Box<dyn Transport>,
    decoder: Decoder,
    chunk: Vec<u8>,
    output: Vec<u8>,
    /// Bytes of `output`.
    written: usize,
    pub frame_max: usize,
    pub heartbeat: Option<Duration>,
    last_read: Instant,
    last_write: Instant,
}

impl Wire {
    pub fn new(stream: Box<dyn Transport>, frame_max: usize) -> Self {
        Self {
            stream,
            decoder: Decoder::default(),
            chunk: vec![0; 16 * 1024],
            output: b"AMQP\0\0\x09\x01".to_vec(),
            written: 0,
            frame_max,
            heartbeat: None,
            last_read: Instant::now(),
            last_write: Instant::now(),
        }
    }

    /// It is sent with the next `flush`.
    pub fn queue(&mut self, channel: u16, method: AMQPClass) {
        let (frame, output) =
            (AMQPFrame::Method(channel, method), std::mem::take(&mut self.output));
        self.output = gen_frame(&frame)(output.into()).expect("its fields were checked").write;
    }

    /// The most bytes that a message's properties may take.
    pub fn room_for_properties(&self) -> usize {
        self.frame_max - FRAME_OVERHEAD - CONTENT_HEADER
    }

    pub fn queue_content(&mut self, channel: u16, properties: &[u8], body: &[u8]) {
        let (class_and_weight, size) = ([0, 60, 0, 0], (body.len() as u64).to_be_bytes());
        self.queue_frame(FRAME_HEADER, channel, &[&class_and_weight, &size, properties]);
        for piece in body.chunks(self.frame_max - FRAME_OVERHEAD) {
            self.queue_frame(FRAME_BODY, channel, &[piece]);
        }
    }

    fn queue_frame(&mut self, kind: u8, channel: u16, parts: &[&[u8]]) {
        let size = parts.iter().map(|part| part.len() as u32).sum::<u32>();
        self.output.push(kind);
        self.output.extend(channel.to_be_bytes());
        self.output.extend(size.to_be_bytes());
        parts.iter().for_each(|part| self.output.extend(*part));
        self.output.push(FRAME_END);
    }

    pub fn flush(&mut self, deadline: Instant) -> io::Result<()> {
        self.stream.socket_mut().deadline = deadline;
        while self.written < self.output.len() {
            // TLS takes nothing more while it has a full buffer.
            self.stream.flush()?;
            self.written += self.stream.write(&self.output[self.written..])?;
            self.last_write = Instant::now();
        }
        self.written = 0;
        self.output.clear();
        self.output.shrink_to(KEPT_BUFFER);
        self.stream.flush()
    }

    /// `None` when nothing whole has come by the deadline.
    pub fn receive(&mut self, deadline: Instant) -> io::Result<Option<(u16, Incoming)>> {
        let damaged = |what| io::Error::new(io::ErrorKind::InvalidData, format!("it sent {what}"));
        let mut late_reads = 0;
        loop {
            if let Some(incoming) = self.decoder.next().map_err(damaged)? {
                return Ok(Some(incoming));
            }
            // An endless stream of heartbeats must not outlast the deadline.
            late_reads += usize::from(Instant::now() >= deadline);
            if late_reads > 64 {
                return Ok(None);
            }
            let wake_at = self.beat()?.map_or(deadline, |next| next.min(deadline));
            self.stream.socket_mut().deadline = wake_at;
            match self.stream.read(&mut self.chunk) {
                Ok(0) => return Err(io::Error::other("it closed the connection")),
                Ok(length) => {
                    self.last_read = Instant::now();
                    self.decoder.feed(&self.chunk[..length]);
                }
                Err(error) if error.kind() != io::ErrorKind::TimedOut => return Err(error),
                Err(_) if self.has_fallen_silent() => {
                    return Err(io::Error::other("its heartbeats stopped"));
                }
                Err(_) if wake_at == deadline => return Ok(None),
                Err(_) => {}
            }
        }
    }

    /// Returns when there may be something to receive, and on a signal.
    pub fn sleep<'a>(wires: impl Iterator<Item = &'a Self>, at_most: Duration) {
        let sockets = wires.map(|wire| PollFd::new(wire.stream.socket(), PollFlags::IN));
        let _ = poll(&mut Vec::from_iter(sockets), Some(&timespec(at_most)));
    }

    fn has_fallen_silent(&self) -> bool {
        self.heartbeat.is_some_and(|it| self.last_read.elapsed() > it * SILENT_INTERVALS)
    }

    /// Sends a heartbeat if one is due, without waiting. Gives when to call it again.
    fn beat(&mut self) -> io::Result<Option<Instant>> {
        let Some(period) = self.heartbeat.map(|interval| interval / 4) else { return Ok(None) };
        let now = Instant::now();
        if now >= self.last_write + period {
            if self.output.is_empty() {
                self.queue_frame(FRAME_HEARTBEAT, 0, &[]);
            }
            match self.flush(now) {
                Err(error) if error.kind() != io::ErrorKind::TimedOut => return Err(error),
                _ => {}
            }
        }
        Ok(Some(now + period))
    }
}
