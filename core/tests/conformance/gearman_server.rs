//! A gearmand of one test's own, on a loopback port.

use std::process::{Child, Command};
use std::time::Duration;

use tempfile::TempDir;

pub struct GearmanServer {
    process: Child,
    port: u16,
    folder: TempDir,
}

impl GearmanServer {
    pub fn start() -> Self {
        (0..10)
            .find_map(|_| Self::start_on(fastrand::u16(22_100..30_000)))
            .expect("gearmand starts")
    }

    /// `None` if the port is taken.
    fn start_on(port: u16) -> Option<Self> {
        let folder = TempDir::new().unwrap();
        let process = Command::new("setpriv")
            .args(["--pdeathsig", "KILL", "/usr/sbin/gearmand", "--listen=127.0.0.1"])
            .args(["--config-file=/dev/null", "--pid-file=pid", "--log-file=log", "--verbose=INFO"])
            .arg(format!("--port={port}"))
            .current_dir(&folder)
            .spawn()
            .unwrap();
        let mut server = Self { process, port, folder };
        // It waits for a port that is taken.
        for _ in 0..2000 {
            let log = std::fs::read_to_string(server.folder.path().join("log"));
            if log.is_ok_and(|log| log.contains("Listening on")) {
                return Some(server);
            }
            server.process.try_wait().unwrap().is_none().then_some(())?;
            std::thread::sleep(Duration::from_millis(5));
        }
        None
    }

    pub fn dsn(&self) -> String {
        format!("gearman://127.0.0.1:{}?timeout=60", self.port)
    }
}

impl Drop for GearmanServer {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}
