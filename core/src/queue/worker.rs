//! How a running job names its worker.

use std::cell::RefCell;
use std::rc::Rc;

use crate::os::fork::Epoch;

/// This process as `host:pid`, for a back end's `take` to store. It is for people to read: liveness
/// never rests on it. At most 75 bytes, and system calls only on a process's first use.
pub fn worker_name() -> Rc<[u8]> {
    thread_local! {
        static NAME: RefCell<Option<(Epoch, Rc<[u8]>)>> = const { RefCell::new(None) };
    }
    NAME.with_borrow_mut(|cached| {
        cached.take_if(|(epoch, _)| !epoch.is_current());
        let (_, name) = cached.get_or_insert_with(|| {
            let (system, pid) = (rustix::system::uname(), std::process::id().to_string());
            (Epoch::current(), [system.nodename().to_bytes(), b":", pid.as_bytes()].concat().into())
        });
        name.clone()
    })
}
