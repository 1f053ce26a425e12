//! SysV semaphore sets.

use std::ffi::c_int;
use std::io;
use std::time::Duration;

#[cfg(not(target_env = "musl"))]
use libc::semid_ds;

/// The crate lacks it for musl, which on 64-bit machines uses the kernel's layout.
#[cfg(all(target_env = "musl", target_pointer_width = "64"))]
#[repr(C)]
struct semid_ds {
    sem_perm: libc::ipc_perm,
    _times: [i64; if cfg!(target_arch = "x86_64") { 4 } else { 2 }],
    sem_nsems: u64,
    _unused: [u64; 2],
}

/// The highest value of a semaphore.
pub const MAX_VALUE: i16 = i16::MAX;
/// The most semaphores that a set can address.
const LARGEST_SET: usize = 1 << 16;

unsafe extern "C" {
    fn semtimedop(
        id: c_int,
        steps: *const SemOp,
        count: usize,
        timeout: *const libc::timespec,
    ) -> c_int;
}

/// One change to one semaphore. A list of them is applied in order, and all or none.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct SemOp(libc::sembuf);

impl SemOp {
    /// Blocks where the value would fall below zero.
    pub fn add(semaphore: u16, amount: i16) -> Self {
        Self(libc::sembuf { sem_num: semaphore, sem_op: amount, sem_flg: 0 })
    }

    pub fn is_zero(semaphore: u16) -> Self {
        Self::add(semaphore, 0)
    }

    /// The kernel reverses it when the process ends.
    pub fn undone_at_exit(self) -> Self {
        self.flagged(libc::SEM_UNDO)
    }

    /// Fails the list where it would block.
    pub fn at_once(self) -> Self {
        self.flagged(libc::IPC_NOWAIT)
    }

    fn flagged(self, flag: c_int) -> Self {
        Self(libc::sembuf { sem_flg: self.0.sem_flg | flag as i16, ..self.0 })
    }
}

pub struct SetStatus {
    pub owner: u32,
    pub creator: u32,
    /// The group, if it may use the set.
    pub shared_with: Option<u32>,
    pub size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SemaphoreSet(c_int);

impl SemaphoreSet {
    /// Asks for no permission.
    pub fn find(key: i32, least_size: usize) -> io::Result<Self> {
        Self::get(key, least_size, 0)
    }

    /// Every value starts at zero. Fails if the key is taken.
    pub fn create(key: i32, size: usize, mode: u16) -> io::Result<Self> {
        Self::get(key, size, libc::IPC_CREAT | libc::IPC_EXCL | c_int::from(mode))
    }

    fn get(key: i32, size: usize, flags: c_int) -> io::Result<Self> {
        // SAFETY: takes only numbers.
        checked(unsafe { libc::semget(key, size as c_int, flags) }).map(Self)
    }

    /// Those of this IPC namespace, whoever owns them.
    pub fn all() -> io::Result<Vec<Self>> {
        let listing = std::fs::read_to_string("/proc/sysvipc/sem")?;
        let id_in = |line: &str| line.split_whitespace().nth(1)?.parse().ok().map(Self);
        Ok(listing.lines().filter_map(id_in).collect())
    }

    /// As `ipcs` shows it.
    pub fn id(self) -> i32 {
        self.0
    }

    /// The owner, and the group if it may use the set. Unlike [`Self::status`] it needs no permission.
    pub fn listed_access(self) -> Option<(u32, Option<u32>)> {
        let listing = std::fs::read_to_string("/proc/sysvipc/sem").ok()?;
        listing.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, id, mode, _, owner, group, ..] if id.parse() == Ok(self.0) => {
                let is_shared = u16::from_str_radix(mode, 8).ok()? & 0o060 == 0o060;
                Some((owner.parse().ok()?, group.parse().ok().filter(|_| is_shared)))
            }
            _ => None,
        })
    }

    /// False when it would block.
    pub fn try_apply(self, steps: &[SemOp]) -> io::Result<bool> {
        self.apply(&Vec::from_iter(steps.iter().map(|step| step.at_once())), Duration::ZERO)
    }

    /// False when it stayed blocked for that long, or until a signal.
    pub fn apply(self, steps: &[SemOp], at_most: Duration) -> io::Result<bool> {
        let limit =
            libc::timespec { tv_sec: at_most.as_secs() as _, tv_nsec: at_most.subsec_nanos() as _ };
        // SAFETY: both pointers are live, and only read.
        match checked(unsafe { semtimedop(self.0, steps.as_ptr(), steps.len(), &limit) }) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EINTR)) => {
                Ok(false)
            }
            outcome => outcome.map(|_| true),
        }
    }

    /// All at one moment.
    pub fn values(self) -> io::Result<Vec<u16>> {
        let size = self.status()?.size;
        let mut values = Vec::with_capacity(size.max(LARGEST_SET));
        values.resize(size, 0);
        // SAFETY: there is room for the set, and even for another that took over its id meanwhile.
        checked(unsafe { libc::semctl(self.0, 0, libc::GETALL, values.as_mut_ptr()) })?;
        Ok(values)
    }

    /// How many processes wait for this semaphore to rise.
    pub fn waiters(self, semaphore: u16) -> io::Result<usize> {
        // SAFETY: this command takes no pointer.
        checked(unsafe { libc::semctl(self.0, semaphore.into(), libc::GETNCNT) })
            .map(|it| it as usize)
    }

    pub fn status(self) -> io::Result<SetStatus> {
        let semid_ds { sem_perm: access, sem_nsems: size, .. } = self.description()?;
        let shared_with = (access.mode & 0o060 == 0o060).then_some(access.gid);
        Ok(SetStatus { owner: access.uid, creator: access.cuid, shared_with, size: size as usize })
    }

    /// Only the owner, the creator and root may.
    pub fn hand_to(self, owner: u32, group: Option<u32>) -> io::Result<()> {
        let mut description = self.description()?;
        let access = &mut description.sem_perm;
        (access.uid, access.gid) = (owner, group.unwrap_or(access.gid));
        access.mode = if group.is_some() { 0o660 } else { 0o600 };
        // SAFETY: this command reads one `semid_ds`.
        checked(unsafe { libc::semctl(self.0, 0, libc::IPC_SET, &raw mut description) }).map(drop)
    }

    /// Only the owner, the creator and root may.
    pub fn remove(self) -> io::Result<()> {
        // SAFETY: this command takes no pointer.
        checked(unsafe { libc::semctl(self.0, 0, libc::IPC_RMID) }).map(drop)
    }

    fn description(self) -> io::Result<semid_ds> {
        // SAFETY: it has only integers, and this command writes one of it.
        unsafe {
            let mut description: semid_ds = std::mem::zeroed();
            checked(libc::semctl(self.0, 0, libc::IPC_STAT, &raw mut description))
                .map(|_| description)
        }
    }
}

/// `None` when the call failed because there is no such set, or no longer.
pub fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error)
            if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EIDRM | libc::EINVAL)) =>
        {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
