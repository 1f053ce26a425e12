//! Redis servers of a history's own, behind a name that can be moved, a proxy that cuts
//! connections, or a Sentinel.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tempfile::TempDir;

use crate::child::{Child, PATIENCE};

pub const LEASE: Duration = Duration::from_millis(900);

struct Server {
    process: std::process::Child,
    socket: PathBuf,
    port: String,
}

impl Server {
    fn start(folder: &Path) -> Self {
        Self::launch(folder, |port| {
            let options = format!("--dbfilename {port}.rdb --hz 100 --repl-diskless-sync no");
            options.split(' ').chain(["--save", ""]).map(str::to_owned).collect()
        })
    }

    fn start_sentinel(folder: &Path, master: &Self, replica: &Self) -> Self {
        let config = format!(
            "sentinel monitor main 127.0.0.1 {} 1\nsentinel known-replica main 127.0.0.1 {}\n",
            master.port, replica.port
        );
        Self::launch(folder, |_| {
            std::fs::write(folder.join("sentinel.conf"), &config).expect("a file");
            vec!["sentinel.conf".to_owned(), "--sentinel".to_owned()]
        })
    }

    /// `arguments` is given the port, which another program may take first.
    fn launch(folder: &Path, arguments: impl Fn(&str) -> Vec<String>) -> Self {
        (0..10).find_map(|_| Self::try_launch(folder, &arguments)).expect("the Redis server starts")
    }

    fn try_launch(folder: &Path, arguments: impl Fn(&str) -> Vec<String>) -> Option<Self> {
        let port = TcpListener::bind("127.0.0.1:0").ok()?.local_addr().ok()?.port().to_string();
        let socket = folder.join(&port);
        let program = std::env::var("RSIPC_TEST_REDIS_SERVER").unwrap_or("redis-server".to_owned());
        let process = Command::new("setpriv")
            .args(["--pdeathsig", "KILL", &program])
            .args(arguments(&port))
            .args(["--bind", "127.0.0.1", "--port", &port, "--unixsocket"])
            .arg(&socket)
            .current_dir(folder)
            .stdout(Stdio::null())
            .spawn();
        let mut server = Self { process: process.ok()?, socket, port };
        let has_ended = |server: &mut Self| !matches!(server.process.try_wait(), Ok(None));
        until(|| has_ended(&mut server) || server.ask(&["PING"]).contains("PONG"));
        (!has_ended(&mut server)).then_some(server)
    }

    fn ask(&self, words: &[&str]) -> String {
        let mut answer = String::new();
        let _ = UnixStream::connect(&self.socket).and_then(|mut stream| {
            write!(stream, "{}\r\n", words.join(" "))?;
            // A Sentinel knows no QUIT.
            stream.shutdown(Shutdown::Write)?;
            stream.read_to_string(&mut answer)
        });
        answer
    }

    fn follow(&self, master: &Self) {
        self.ask(&["REPLICAOF", "127.0.0.1", &master.port]);
        master.await_state("state=online");
        self.await_state("master_link_status:up");
    }

    fn offset(&self) -> Option<String> {
        let state = self.ask(&["INFO", "replication"]);
        state.lines().find(|line| line.starts_with("master_repl_offset:")).map(str::to_owned)
    }

    fn await_state(&self, state: &str) {
        until(|| self.ask(&["INFO", "replication"]).contains(state));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "the Redis server does not get there");
        thread::sleep(Duration::from_millis(2));
    }
}

pub struct Servers {
    master: Server,
    replica: Option<Server>,
    sentinel: Option<Server>,
    _proxy: Child,
    folder: TempDir,
}

impl Servers {
    pub fn start(has_replica: bool, seed: u64) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let master = Server::start(folder.path());
        let replica = has_replica.then(|| Server::start(folder.path()));
        replica.iter().for_each(|replica| replica.follow(&master));
        let listener = UnixListener::bind(folder.path().join("proxy")).expect("a socket");
        let proxy = Child::start(|_| run_proxy(&listener, &folder.path().join("master"), seed));
        let servers = Self { master, replica, sentinel: None, _proxy: proxy, folder };
        servers.move_the_name();
        servers
    }

    pub fn start_sentinel(&mut self) {
        let replica = self.replica.as_ref().expect("a replica");
        self.sentinel = Some(Server::start_sentinel(self.folder.path(), &self.master, replica));
    }

    /// Returns as soon as the Sentinel names the replica, which is before `+switch-master`.
    pub fn fail_over(&self) {
        let (sentinel, replica) = self.sentinel.as_ref().zip(self.replica.as_ref()).expect("both");
        until(|| replica.offset() == self.master.offset());
        until(|| sentinel.ask(&["SENTINEL", "FAILOVER", "main"]).starts_with("+OK"));
        let named = || sentinel.ask(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"]);
        until(|| named().lines().any(|line| line == replica.port));
    }

    /// `way` is "master" or "proxy". A Sentinel, once started, takes the place of both.
    pub fn dsn(&self, way: &str) -> String {
        let (socket, lease) = (self.folder.path().join(way), LEASE.as_secs_f64());
        match &self.sentinel {
            Some(Server { port, .. }) => {
                format!("redis+sentinel://127.0.0.1:{port}/main?lease={lease}")
            }
            None => format!("redis+unix://{}?lease={lease}", socket.display()),
        }
    }

    /// Loses nothing: writes wait until the replica has them all. The old master drops its clients,
    /// as Sentinel has it do.
    pub fn hand_over(&mut self) {
        let replica = self.replica.take().expect("a replica");
        self.master.ask(&["CLIENT", "PAUSE", "600000", "WRITE"]);
        until(|| replica.offset() == self.master.offset());
        let old = std::mem::replace(&mut self.master, replica);
        self.move_the_name();
        old.ask(&["CLIENT", "KILL", "TYPE", "normal"]);
        old.ask(&["CLIENT", "KILL", "TYPE", "pubsub"]);
        self.master.ask(&["REPLICAOF", "NO", "ONE"]);
    }

    /// The replica is cut off first, so that the master's last writes are lost with it.
    pub fn crash(&mut self, meanwhile: impl FnOnce()) {
        let (replica, next) =
            (self.replica.take().expect("a replica"), Server::start(self.folder.path()));
        replica.ask(&["REPLICAOF", "NO", "ONE"]);
        meanwhile();
        self.master = replica;
        self.move_the_name();
        self.replica.insert(next).follow(&self.master);
    }

    fn move_the_name(&self) {
        let [draft, name] = ["draft", "master"].map(|name| self.folder.path().join(name));
        std::os::unix::fs::symlink(&self.master.socket, &draft).expect("a link");
        std::fs::rename(draft, name).expect("its name");
    }
}

fn run_proxy(listener: &UnixListener, master: &Path, seed: u64) {
    let mut chance = Rng::with_seed(seed);
    for client in listener.incoming().flatten() {
        let Ok(server) = UnixStream::connect(master) else { continue };
        for (from, to) in [(&client, &server), (&server, &client)] {
            let [from, to] = [from, to].map(|it| it.try_clone().expect("a descriptor"));
            // Never the first few: a connection is cut in its work, not while it is made.
            let messages = chance.usize(10..600);
            thread::spawn(move || pass_on(from, to, messages));
        }
    }
}

/// Swallows the request or the reply that comes after that many, and cuts the connection.
fn pass_on(mut from: UnixStream, mut to: UnixStream, messages: usize) {
    let mut buffer = vec![0; 1 << 16];
    for _ in 0..messages {
        let Ok(length @ 1..) = from.read(&mut buffer) else { break };
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = from.read(&mut buffer);
    let _ = [from, to].map(|stream| stream.shutdown(Shutdown::Both));
}
