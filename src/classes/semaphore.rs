//! `RsSemaphore`.

use rsipc_core::sync::{LockKind, LockMode};
use rsipc_core::{Result, time};

use super::lock_object::LockObject;
use crate::engine::{Callable, Class, Function, Registration, This, Zval, functions};

pub struct RsSemaphore {
    hold: LockObject,
    limit: u32,
}

impl Class for RsSemaphore {
    const NAME: &'static str = "RsSemaphore";
    const CLONE: Option<fn(&Self) -> Result<Self>> =
        Some(|it| Ok(Self { hold: it.hold.duplicate()?, limit: it.limit }));

    #[inline]
    fn registration() -> &'static Registration {
        static REGISTRATION: Registration = Registration::new();
        &REGISTRATION
    }

    fn methods() -> Vec<Function> {
        functions! {
            constructor __construct(
                name: &[u8],
                limit: i64 = 1,
                ttl: Option<f64> = null,
                detached: bool = false,
                owner: Option<&[u8]> = null,
                backend: Option<&[u8]> = null,
            ) => Self::new;
            method acquire(timeout: Option<f64> = null, permits: i64 = 1) => Self::acquire;
            method tryAcquire(timeout: f64 = 0.0, permits: i64 = 1) => Self::try_acquire;
            method release() => |it: &Self| it.hold.release();
            method synchronized(callback: Callable, timeout: Option<f64> = null, permits: i64 = 1)
                => Self::synchronized;
            method refresh(ttl: Option<f64> = null) => |it: &Self, ttl| it.hold.refresh(ttl);
            method isHeld() => |it: &Self| it.hold.is_held();
            method owner() => |it: &Self| it.hold.owner();
            method available() => |it: &Self| it.hold.available(it.limit);
        }
    }
}

impl RsSemaphore {
    fn new(
        name: &[u8],
        limit: i64,
        ttl: Option<f64>,
        detached: bool,
        owner: Option<&[u8]>,
        backend: Option<&[u8]>,
    ) -> Result<Self> {
        let limit = LockMode::check_limit(limit)?;
        Ok(Self {
            hold: LockObject::new(LockKind::Semaphore, name, ttl, detached, owner, backend)?,
            limit,
        })
    }

    fn acquire(this: This<Self>, timeout: Option<f64>, permits: i64) -> Result<()> {
        let mode = LockMode::of_semaphore(permits, this.limit)?;
        this.hold.refuse_temporary(&this)?;
        this.hold.acquire(mode, time::span("timeout", timeout)?)
    }

    fn try_acquire(this: This<Self>, timeout: f64, permits: i64) -> Result<bool> {
        let mode = LockMode::of_semaphore(permits, this.limit)?;
        this.hold.refuse_temporary(&this)?;
        this.hold.try_acquire(mode, time::span("timeout", Some(timeout))?)
    }

    fn synchronized(
        this: This<Self>,
        callback: Callable,
        timeout: Option<f64>,
        permits: i64,
    ) -> Result<Zval> {
        this.hold.synchronized(
            &this,
            LockMode::of_semaphore(permits, this.limit)?,
            &callback,
            timeout,
        )
    }
}
