//! What `RsLock` and `RsSemaphore` have in common.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use rsipc_core::backend::Backend;
use rsipc_core::name::{Name, Owner};
use rsipc_core::sync::{self, Holder, LockHandle, LockKind, LockMode, LockSpec};
use rsipc_core::{Error, ErrorKind, Result, time};

use crate::engine::{
    Array, Callable, Output, This, Zval, list, open_backend, record, result_or_lost,
};

pub struct LockObject {
    hold: Rc<LockHandle>,
    backend: Rc<Backend>,
}

type Closed = (Rc<LockHandle>, Rc<Backend>);

thread_local! {
    /// The state of the last object to be destroyed. Making one costs more than locking it.
    static CLOSED: Cell<Option<Closed>> = const { Cell::new(None) };
}

impl LockObject {
    #[inline(always)]
    pub fn new(
        kind: LockKind,
        name: &[u8],
        ttl: Option<f64>,
        detached: bool,
        owner: Option<&[u8]>,
        backend: Option<&[u8]>,
    ) -> Result<Self> {
        let (name, ttl, owner) = (Name::new(name)?, time::ttl("ttl", ttl)?, Owner::new(owner)?);
        Self::open(open_backend(backend)?, LockSpec { kind, name, ttl, detached, owner })
    }

    #[inline(always)]
    fn open(backend: Rc<Backend>, mut spec: LockSpec) -> Result<Self> {
        if let Some((hold, _)) = CLOSED.take().filter(|(_, its)| Rc::ptr_eq(its, &backend)) {
            match hold.reopen(spec) {
                Some(refused) => spec = refused,
                None => return Ok(Self { hold, backend }),
            }
        }
        Ok(Self { hold: backend.lock(spec)?, backend })
    }

    /// A clone holds nothing, so it must not share a random owner either.
    pub fn duplicate(&self) -> Result<Self> {
        let mut spec = self.spec().clone();
        if matches!(spec.owner, Owner::Random(_)) {
            spec.owner = Owner::random();
        }
        Self::open(self.backend.clone(), spec)
    }

    /// A bound hold would end with a temporary object, as soon as the acquire returned.
    #[inline(always)]
    pub fn refuse_temporary<T>(&self, this: &This<T>) -> Result<()> {
        if this.is_temporary() { refuse_unless_detached(&self.hold) } else { Ok(()) }
    }

    pub fn synchronized<T>(
        &self,
        this: &This<T>,
        mode: LockMode,
        callback: &Callable,
        timeout: Option<f64>,
    ) -> Result<Zval> {
        let timeout = time::span("timeout", timeout)?;
        result_or_lost(sync::synchronized(self, mode, timeout, || {
            callback.call(&mut [this.to_zval()])
        })?)
    }

    pub fn refresh(&self, ttl: Option<f64>) -> Result<bool> {
        let ttl = if ttl.is_some() { time::ttl("ttl", ttl)? } else { self.spec().ttl };
        self.hold.refresh(ttl)
    }

    pub fn owner(&self) -> Result<Vec<u8>> {
        Ok(self.spec().owner.text().into_owned())
    }
}

impl Drop for LockObject {
    #[inline]
    fn drop(&mut self) {
        self.hold.close();
        // If its file were deleted, a detached hold that is kept here would block its name.
        if self.hold.can_reopen() {
            let _ = CLOSED.try_with(|it| it.set(Some((self.hold.clone(), self.backend.clone()))));
        }
    }
}

impl Deref for LockObject {
    type Target = LockHandle;

    #[inline]
    fn deref(&self) -> &LockHandle {
        &self.hold
    }
}

#[cold]
#[inline(never)]
fn refuse_unless_detached(hold: &LockHandle) -> Result<()> {
    let spec = hold.spec();
    if spec.detached {
        return Ok(());
    }
    let message = format!(
        "A temporary object would release the {spec} at once: keep it in a variable, or use synchronized()"
    );
    Err(Error::new(ErrorKind::Misuse, message))
}

/// As `RsLock::holders()` gives them. A semaphore's also say how many permits they have.
pub fn describe(kind: LockKind, holders: Vec<Holder>) -> Array {
    list(holders.into_iter().map(|holder| {
        let fields = [
            ("owner", holder.owner.into_zval()),
            ("pid", holder.pid.into_zval()),
            ("host", holder.host.into_zval()),
            ("shared", holder.shared.into_zval()),
            ("detached", holder.detached.into_zval()),
            ("age", holder.age.into_zval()),
            ("ttl", holder.ttl.into_zval()),
        ];
        let permits =
            (kind == LockKind::Semaphore).then(|| ("permits", holder.permits.into_zval()));
        record(fields.into_iter().chain(permits))
    }))
}
