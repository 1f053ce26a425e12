//! `RsLock`.

use rsipc_core::factory::DefaultLock;
use rsipc_core::sync::{self, LockHandle, LockKind, LockMode};
use rsipc_core::{Result, time};

use super::lock_object::{LockObject, describe};
use crate::engine::values::entries;
use crate::engine::{
    Callable, Class, Function, Registration, This, ZendHashTable, Zval, argument_type_error,
    current_fiber, functions, result_or_lost, state_of,
};

pub struct RsLock(LockObject);

impl Class for RsLock {
    const NAME: &'static str = "RsLock";
    const CLONE: Option<fn(&Self) -> Result<Self>> = Some(|lock| lock.0.duplicate().map(Self));

    #[inline]
    fn registration() -> &'static Registration {
        static REGISTRATION: Registration = Registration::new();
        &REGISTRATION
    }

    fn methods() -> Vec<Function> {
        functions! {
            constructor __construct(
                name: &[u8],
                ttl: Option<f64> = null,
                detached: bool = false,
                owner: Option<&[u8]> = null,
                backend: Option<&[u8]> = null,
            ) => Self::new;
            method acquire(timeout: Option<f64> = null, shared: bool = false)
                => Self::acquire, shortcut Self::acquire_fast;
            method tryAcquire(timeout: f64 = 0.0, shared: bool = false)
                => Self::try_acquire, shortcut Self::try_acquire_fast;
            method upgrade(timeout: Option<f64> = null) => Self::upgrade;
            method downgrade() => |lock: &Self| lock.0.downgrade();
            method release() => |lock: &Self| lock.0.release(), shortcut Self::release_fast;
            method synchronized(callback: Callable, timeout: Option<f64> = null, shared: bool = false)
                => Self::synchronized;
            static synchronizedAll(locks: &ZendHashTable, callback: Callable, timeout: Option<f64> = null)
                => Self::synchronized_all;
            method refresh(ttl: Option<f64> = null) => |lock: &Self, ttl| lock.0.refresh(ttl);
            method isHeld() => |lock: &Self| lock.0.is_held();
            method leaseLeft() => |lock: &Self| Ok(lock.0.lease_left());
            method isLocked() => |lock: &Self| lock.0.is_locked();
            method owner() => |lock: &Self| lock.0.owner();
            method fence() => |lock: &Self| lock.0.fence();
            method wasAbandoned() => |lock: &Self| Ok(lock.0.was_abandoned());
            method forceRelease() => |lock: &Self| lock.0.force_release();
            method holders() => |lock: &Self| Ok(describe(LockKind::Lock, lock.0.holders()?));
        }
    }
}

impl RsLock {
    #[inline]
    fn new(
        name: &[u8],
        ttl: Option<f64>,
        detached: bool,
        owner: Option<&[u8]>,
        backend: Option<&[u8]>,
    ) -> Result<Self> {
        LockObject::new(LockKind::Lock, name, ttl, detached, owner, backend).map(Self)
    }

    #[inline]
    fn acquire(this: This<Self>, timeout: Option<f64>, shared: bool) -> Result<()> {
        this.0.refuse_temporary(&this)?;
        LockHandle::acquire(&this.0, LockMode::of_lock(shared), time::span("timeout", timeout)?)
    }

    #[inline]
    fn try_acquire(this: This<Self>, timeout: f64, shared: bool) -> Result<bool> {
        let timeout = time::span("timeout", Some(timeout))?;
        this.0.refuse_temporary(&this)?;
        this.0.try_acquire(LockMode::of_lock(shared), timeout)
    }

    #[inline(always)]
    fn acquire_fast(this: This<Self>) -> Option<Result<()>> {
        let is_taken = !this.is_temporary() && this.0.acquire_fast::<DefaultLock>(current_fiber);
        is_taken.then_some(Ok(()))
    }

    #[inline(always)]
    fn try_acquire_fast(this: This<Self>) -> Option<Result<bool>> {
        Self::acquire_fast(this).and(Some(Ok(true)))
    }

    #[inline(always)]
    fn release_fast(this: This<Self>) -> Option<Result<bool>> {
        this.0.release_fast::<DefaultLock>().then_some(Ok(true))
    }

    fn upgrade(&self, timeout: Option<f64>) -> Result<bool> {
        self.0.upgrade(time::span("timeout", timeout)?)
    }

    fn synchronized(
        this: This<Self>,
        callback: Callable,
        timeout: Option<f64>,
        shared: bool,
    ) -> Result<Zval> {
        this.0.synchronized(&this, LockMode::of_lock(shared), &callback, timeout)
    }

    fn synchronized_all(
        locks: &ZendHashTable,
        callback: Callable,
        timeout: Option<f64>,
    ) -> Result<Zval> {
        // An element may be a reference, through which the callback could free its lock.
        let kept: Vec<Zval> =
            entries(locks).map(|(_, lock)| lock.dereference().shallow_clone()).collect();
        let holds: Option<Vec<&LockHandle>> =
            kept.iter().map(|lock| Some(&*state_of::<Self>(lock)?.0)).collect();
        let holds = holds
            .ok_or_else(|| argument_type_error("locks", "must contain only RsLock objects"))?;
        let timeout = time::span("timeout", timeout)?;
        result_or_lost(sync::synchronized_all(holds, timeout, || callback.call(&mut []))?)
    }
}
