//! A socket that obeys one deadline, outlasts signals, and is not shared with a forked child.

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::addr::SocketAddrArg;
use rustix::net::{
    self, AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType, sockopt,
};

use super::address::Address;
use crate::os::clock::timespec;
use crate::os::deadline::{left_until, share_of};
use crate::os::fork::PrivateFd;
use crate::os::thread;

/// Shorter than the time after which load balancers and NAT forget an idle connection.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// How long a read waits in `recv` itself, which spares a prompt reply the system call `poll`.
const PROMPT_REPLY: Duration = Duration::from_millis(20);

pub struct Socket {
    fd: PrivateFd,
    /// What can be done without waiting is still done after it.
    pub deadline: Instant,
}

impl Socket {
    pub fn connect(address: &Address, deadline: Instant) -> io::Result<Self> {
        let (host, port) = match address {
            Address::Tcp { host, port } => (host, *port),
            Address::Unix(path) => {
                return Self::open(AddressFamily::UNIX, &SocketAddrUnix::new(&**path)?, deadline);
            }
        };
        let candidates = resolve(host, port, deadline)?;
        let mut outcome = Err(io::Error::other("the host has no address"));
        for (tried, candidate) in candidates.iter().enumerate() {
            let family =
                if candidate.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
            outcome = Self::open(family, candidate, share_of(deadline, candidates.len() - tried));
            if outcome.is_ok() {
                break;
            }
        }
        let socket = outcome?;
        sockopt::set_tcp_nodelay(&socket, true)?;
        sockopt::set_socket_keepalive(&socket, true)?;
        sockopt::set_tcp_keepidle(&socket, KEEPALIVE)?;
        Ok(socket)
    }

    fn open(family: AddressFamily, to: &impl SocketAddrArg, deadline: Instant) -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let fd = PrivateFd::open(|| net::socket_with(family, SocketType::STREAM, flags, None))?;
        let socket = Self { fd, deadline };
        match net::connect(&socket, to) {
            Err(Errno::INPROGRESS) => {
                socket.wait_for(PollFlags::OUT)?;
                sockopt::socket_error(&socket)??;
            }
            outcome => outcome?,
        }
        // From here on, a call that must not block says so itself.
        sockopt::set_socket_timeout(&socket, sockopt::Timeout::Recv, Some(PROMPT_REPLY))?;
        rustix::io::ioctl_fionbio(&socket, false)?;
        Ok(socket)
    }

    /// Whether nothing has come to be read, not even the end of the connection.
    pub fn is_quiet(&self) -> bool {
        poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&timespec(Duration::ZERO))) == Ok(0)
    }

    fn wait_for(&self, event: PollFlags) -> io::Result<()> {
        loop {
            let timeout = timespec(left_until(self.deadline));
            match poll(&mut [PollFd::new(self, event)], Some(&timeout)) {
                Ok(0) => return Err(io::ErrorKind::TimedOut.into()),
                Ok(_) => return Ok(()),
                Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

/// The system's resolver has no deadline, so it gets a thread that can be left behind.
fn resolve(host: &str, port: u16, deadline: Instant) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = host.parse::<IpAddr>() {
        return Ok(vec![(address, port).into()]);
    }
    let (sender, receiver) = mpsc::channel();
    let target = (host.to_owned(), port);
    thread::spawn("rsipc-resolve", move || drop(sender.send(target.to_socket_addrs())))?;
    let answer = receiver.recv_timeout(left_until(deadline));
    Ok(answer.map_err(|_| io::Error::other("its name was not resolved in time"))??.collect())
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The kernel rounds the socket's limit up to its ticks.
        let mut may_block = left_until(self.deadline) > 2 * PROMPT_REPLY;
        loop {
            let flags = if std::mem::take(&mut may_block) {
                RecvFlags::empty()
            } else {
                self.wait_for(PollFlags::IN)?;
                RecvFlags::DONTWAIT
            };
            match net::recv(&self.fd, &mut *buffer, flags) {
                Err(Errno::AGAIN | Errno::INTR) => {}
                outcome => return Ok(outcome?.0),
            }
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match net::send(&self.fd, bytes, SendFlags::NOSIGNAL | SendFlags::DONTWAIT) {
                Err(Errno::AGAIN | Errno::INTR) => self.wait_for(PollFlags::OUT)?,
                outcome => return Ok(outcome?),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
