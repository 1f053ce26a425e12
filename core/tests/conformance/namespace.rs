//! A private namespace on each back end, and what all suites do with one.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::Duration;

use rsipc_core::backend::Backend;
use rsipc_core::capability::{Capabilities, Capability};
use rsipc_core::factory;
use rsipc_core::name::{Name, Owner};
use rsipc_core::sync::{LockHandle, LockKind, LockSpec};
use rsipc_core::{ErrorKind, Result};
use tempfile::TempDir;

use crate::gearman_server::GearmanServer;
use crate::redis_server::RedisServer;

pub const ONCE: Option<Duration> = Some(Duration::ZERO);
/// For what should happen at once. Only a failing test waits this long.
pub const PATIENTLY: Option<Duration> = Some(Duration::from_secs(60));

pub struct Namespace {
    dsn: String,
    /// Dropping it removes the folder or ends the server.
    _resources: Box<dyn Sync>,
}

/// A private namespace. Each new back end needs a line here.
fn namespace_on(scheme: &str) -> Namespace {
    if let Some(broker) = scheme.strip_suffix("-status") {
        return with_status(namespace_on(broker));
    }
    match scheme {
        "local" => local(),
        "shm" => in_folder(scheme, TempDir::new_in("/dev/shm").unwrap()),
        "flock" => in_folder(scheme, TempDir::new().unwrap()),
        "sysv" => sysv(),
        "memory" => memory(),
        "redis" => redis(),
        "amqp" => amqp(),
        "gearman" => gearman(),
        _ => panic!("the tests cannot make a namespace on {scheme}://"),
    }
}

/// Runs `test` on each back end that has all it `needs`, in a thread that is named after the back end.
pub fn on_each_backend(needs: &[Capability], test: fn(&Namespace)) {
    let is_able = |has: &Capabilities| needs.iter().all(|&need| has.has(need));
    let mut schemes = Vec::from_iter(variants().filter(|(_, has)| is_able(has)).map(|it| it.0));
    assert!(!schemes.is_empty(), "no back end has {needs:?}");
    if let Ok(wanted) = std::env::var("RSIPC_TEST_BACKENDS") {
        let is_named =
            |name: &str, scheme: &str| name == scheme || name.split('-').next() == Some(scheme);
        schemes.retain(|scheme| wanted.split(',').any(|name| is_named(name, scheme)));
    } else {
        // RabbitMQ takes seconds to start, so only `scripts/test brokers` names it.
        schemes.retain(|scheme| !scheme.starts_with("amqp"));
    }
    let is_quorum = std::env::var("RSIPC_TEST_QUEUE_TYPE").is_ok_and(|it| it == "quorum");
    if is_quorum && needs.contains(&Capability::Priorities) {
        schemes.retain(|scheme| !scheme.starts_with("amqp"));
    }
    let fails = |scheme: &String| {
        let (thread, scheme) = (std::thread::Builder::new().name(scheme.clone()), scheme.clone());
        thread.spawn(move || test(&namespace_on(&scheme))).unwrap().join().is_err()
    };
    let failed = Vec::from_iter(schemes.into_iter().filter(fails));
    assert!(failed.is_empty(), "it failed on {failed:?}");
}

/// Each back end, and each broker once more with `status=`.
fn variants() -> impl Iterator<Item = (String, Capabilities)> {
    factory::DRIVERS.iter().flat_map(|driver| {
        let (name, has) = (driver.name(), driver.capabilities);
        let is_broker = has.has(Capability::Queues) && !has.has(Capability::JobLookup);
        let with_status = (format!("{name}-status"), has.and(Capabilities::OF_STATUS));
        [(name.to_owned(), has)].into_iter().chain(is_broker.then_some(with_status))
    })
}

fn with_status(broker: Namespace) -> Namespace {
    let status = namespace_on("shm");
    let encoded =
        percent_encoding::utf8_percent_encode(&status.dsn, percent_encoding::NON_ALPHANUMERIC);
    let separator = if broker.dsn.contains('?') { '&' } else { '?' };
    let dsn = format!("{}{separator}status={encoded}", broker.dsn);
    Namespace { dsn, _resources: Box::new((broker, status)) }
}

fn local() -> Namespace {
    let folders = [TempDir::new_in("/dev/shm").unwrap(), TempDir::new().unwrap()];
    let [memory, disk] = folders.each_ref().map(|folder| folder.path().display());
    let dsn = format!("local://{memory}/namespace?dir={disk}/queues&sync=normal&timeout=60");
    Namespace { dsn, _resources: Box::new(folders) }
}

/// It lasts while a thread has it open, as the test's own does from here on.
fn memory() -> Namespace {
    let dsn = format!("memory://test-{}", fastrand::u64(..));
    let namespace = Namespace { dsn, _resources: Box::new(()) };
    namespace.backend();
    namespace
}

fn sysv() -> Namespace {
    Namespace { dsn: format!("sysv://test-{}", fastrand::u64(..)), _resources: Box::new(()) }
}

/// `scripts/test topologies` names servers that all tests share.
fn redis() -> Namespace {
    if let Ok(shared) = std::env::var("RSIPC_TEST_REDIS_DSN") {
        let dsn = format!("{shared}&prefix=test-{}:", fastrand::u64(..));
        return Namespace { dsn, _resources: Box::new(()) };
    }
    let server = RedisServer::start();
    Namespace { dsn: server.dsn(), _resources: Box::new(server) }
}

/// The PHP tests know how to start RabbitMQ, or to find the one of `scripts/test brokers`.
fn amqp() -> Namespace {
    let script = "require '../php-tests/support/bootstrap.php'; say(amqpDsn()); hear();";
    let mut command = Command::new(std::env::var("PHP").unwrap_or("php".to_owned()));
    let command = command.args(["-r", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut php = command.spawn().unwrap();
    let dsn = BufReader::new(php.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    Namespace { dsn, _resources: Box::new(php) }
}

fn gearman() -> Namespace {
    let server = GearmanServer::start();
    Namespace { dsn: server.dsn(), _resources: Box::new(server) }
}

fn in_folder(scheme: &str, parent: TempDir) -> Namespace {
    let dsn = format!("{scheme}://{}/namespace", parent.path().display());
    Namespace { dsn, _resources: Box::new(parent) }
}

impl Namespace {
    /// The calling thread's own.
    pub fn backend(&self) -> Rc<Backend> {
        factory::open(self.dsn.as_bytes()).unwrap()
    }

    /// With the default timeout, for a test that waits it out.
    pub fn hasty_backend(&self) -> Rc<Backend> {
        factory::open(self.dsn.replace("timeout=60", "timeout=2").as_bytes()).unwrap()
    }

    pub fn hold(&self, spec: LockSpec) -> Rc<LockHandle> {
        self.backend().lock(spec).unwrap()
    }

    pub fn lock(&self, name: impl AsRef<[u8]>) -> Rc<LockHandle> {
        self.hold(spec(LockKind::Lock, name))
    }
}

/// Bound, with no expiry.
pub fn spec(kind: LockKind, name: impl AsRef<[u8]>) -> LockSpec {
    let name = Name::new(name.as_ref()).unwrap();
    LockSpec { kind, name, ttl: None, detached: false, owner: Owner::random() }
}

/// Runs `work` on that many threads, each of which counts as a process, and gives their results.
pub fn together<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(threads);
    std::thread::scope(|scope| {
        let (start, work) = (&start, &work);
        let spawn = |number| {
            scope.spawn(move || {
                start.wait();
                work(number)
            })
        };
        let running: Vec<_> = (0..threads).map(spawn).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn failure<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}
