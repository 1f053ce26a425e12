//! Short `flock` locks on a folder or one of its files, for creating and removing files.

use std::os::fd::AsFd;
use std::time::Duration;

use rustix::fs::{self, FlockOperation};
use rustix::io::Errno;

use super::Folder;
use crate::error::Cannot;
use crate::os::deadline::poll_until;
use crate::os::fork::PrivateFd;
use crate::{Error, ErrorKind, Result};

impl Folder {
    pub fn lock_shared(&self, timeout: Duration) -> Result<FlockGuard<PrivateFd>> {
        self.lock(self.open_itself()?, false, timeout)
    }

    /// Exclusively.
    pub fn lock_file<F: AsFd>(&self, file: F, timeout: Duration) -> Result<FlockGuard<F>> {
        self.lock(file, true, timeout)
    }

    fn lock<F: AsFd>(&self, fd: F, exclusive: bool, timeout: Duration) -> Result<FlockGuard<F>> {
        let path = self.spec.path.display();
        let attempt = || try_flock(&fd, exclusive).cannot(|| format!("take a lock in {path}"));
        if poll_until(timeout, || Ok(attempt()?.then_some(())))?.is_none() {
            let message =
                format!("Timed out behind a process that is creating or removing a file in {path}");
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        Ok(FlockGuard(fd))
    }
}

pub struct FlockGuard<F: AsFd>(F);

impl<F: AsFd> Drop for FlockGuard<F> {
    fn drop(&mut self) {
        let _ = fs::flock(&self.0, FlockOperation::Unlock);
    }
}

/// False when it is busy.
pub fn try_flock(file: impl AsFd, exclusive: bool) -> rustix::io::Result<bool> {
    use FlockOperation::{NonBlockingLockExclusive, NonBlockingLockShared};
    match fs::flock(file, if exclusive { NonBlockingLockExclusive } else { NonBlockingLockShared })
    {
        Err(Errno::WOULDBLOCK) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
