//! What `RsLock` and `RsSemaphore` have in common.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use rsipc_core::backend::Backend;
use rsipc_core::hold::{self, Claim, Hold, Holder, Kind, Mode};
use rsipc_core::name::{Name, Owner};
use rsipc_core::{Error, ErrorKind, Result, time};

use crate::engine::{
    Array, Callable, Output, This, Zval, list, open_backend, record, result_or_lost,
};

pub struct Holding {
    hold: Rc<Hold>,
    backend: Rc<dyn Backend>,
}

type Closed = (Rc<Hold>, Rc<dyn Backend>);

thread_local! {
    /// The state of the last object to be destroyed. Making one costs more than locking it.
    static CLOSED: Cell<Option<Closed>> = const { Cell::new(None) };
}

impl Holding {
    #[inline(always)]
    pub fn new(
        kind: Kind,
        name: &[u8],
        ttl: Option<f64>,
        detached: bool,
        owner: Option<&[u8]>,
        backend: Option<&[u8]>,
    ) -> Result<Self> {
        let (name, ttl, owner) = (Name::new(name)?, time::ttl("ttl", ttl)?, Owner::new(owner)?);
        Self::open(open_backend(backend)?, Claim { kind, name, ttl, detached, owner })
    }

    #[inline(always)]
    fn open(backend: Rc<dyn Backend>, mut claim: Claim) -> Result<Self> {
        if let Some((hold, _)) = CLOSED.take().filter(|(_, its)| Rc::ptr_eq(its, &backend)) {
            match hold.reopen(claim) {
                Some(refused) => claim = refused,
                None => return Ok(Self { hold, backend }),
            }
        }
        Ok(Self { hold: backend.clone().hold(claim)?, backend })
    }

    /// A clone holds nothing, so it must not share a random owner either.
    pub fn duplicate(&self) -> Result<Self> {
        let mut claim = self.claim().clone();
        if matches!(claim.owner, Owner::Random(_)) {
            claim.owner = Owner::random();
        }
        Self::open(self.backend.clone(), claim)
    }

    /// The hold, for an acquire whose effect is meant to outlast the call.
    #[inline]
    pub fn lasting<T>(&self, this: &This<T>) -> Result<&Hold> {
        if this.is_temporary() && !self.claim().detached {
            return Err(on_a_temporary(&self.claim()));
        }
        Ok(self)
    }

    pub fn synchronized<T>(
        &self,
        this: &This<T>,
        mode: Mode,
        callback: &Callable,
        timeout: Option<f64>,
    ) -> Result<Zval> {
        let timeout = time::span("timeout", timeout)?;
        result_or_lost(hold::synchronized(self, mode, timeout, || {
            callback.call(&mut [this.to_zval()])
        })?)
    }

    pub fn refresh(&self, ttl: Option<f64>) -> Result<bool> {
        let ttl = if ttl.is_some() { time::ttl("ttl", ttl)? } else { self.claim().ttl };
        self.hold.refresh(ttl)
    }

    pub fn owner(&self) -> Result<Vec<u8>> {
        Ok(self.claim().owner.text().into_owned())
    }
}

impl Drop for Holding {
    #[inline]
    fn drop(&mut self) {
        self.hold.close();
        let _ = CLOSED.try_with(|it| it.set(Some((self.hold.clone(), self.backend.clone()))));
    }
}

impl Deref for Holding {
    type Target = Hold;

    #[inline]
    fn deref(&self) -> &Hold {
        &self.hold
    }
}

#[cold]
fn on_a_temporary(claim: &Claim) -> Error {
    let message = format!(
        "A temporary object would release the {claim} at once: keep it in a variable, or use synchronized()"
    );
    Error::new(ErrorKind::Misuse, message)
}

/// As `RsLock::holders()` gives them. A semaphore's also say how many permits they have.
pub fn describe(kind: Kind, holders: Vec<Holder>) -> Array {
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
        let permits = (kind == Kind::Semaphore).then(|| ("permits", holder.permits.into_zval()));
        record(fields.into_iter().chain(permits))
    }))
}
