//! A Redis server of one test's own, on a Unix socket.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub struct RedisServer {
    process: Child,
    folder: TempDir,
}

impl RedisServer {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let program = std::env::var("RSIPC_TEST_REDIS_SERVER").unwrap_or("redis-server".to_owned());
        let process = Command::new("setpriv")
            .args(["--pdeathsig", "KILL", &program, "--port", "0", "--save", "", "--unixsocket"])
            .arg(folder.path().join("socket"))
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut server = Self { process, folder };
        let mut log = BufReader::new(server.process.stdout.as_mut().unwrap()).lines();
        let is_ready = log.any(|line| line.unwrap().to_lowercase().contains("ready to accept"));
        assert!(is_ready, "{program} did not start");
        server
    }

    pub fn dsn(&self) -> String {
        format!("redis+unix://{}/socket?timeout=60", self.folder.path().display())
    }
}

impl Drop for RedisServer {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}
