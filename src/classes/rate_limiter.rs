//! `RsRateLimiter`.

use std::rc::Rc;

use rsipc_core::backend::Backend;
use rsipc_core::limiter::{Limiter, Rate};
use rsipc_core::name::Name;
use rsipc_core::{Result, time};

use crate::engine::{
    Array, Class, Function, Output, Registration, functions, open_backend, record,
};

pub struct RsRateLimiter {
    /// Boxed, since its 128-bit integers need more alignment than PHP gives an object.
    limiter: Box<Limiter>,
    backend: Rc<Backend>,
}

impl Class for RsRateLimiter {
    const NAME: &'static str = "RsRateLimiter";
    const CLONE: Option<fn(&Self) -> Result<Self>> =
        Some(|it| Self::open(it.limiter.name().clone(), it.limiter.rate(), it.backend.clone()));

    #[inline]
    fn registration() -> &'static Registration {
        static REGISTRATION: Registration = Registration::new();
        &REGISTRATION
    }

    fn methods() -> Vec<Function> {
        functions! {
            constructor __construct(
                name: &[u8],
                limit: i64,
                per: f64,
                burst: Option<i64> = null,
                backend: Option<&[u8]> = null,
            ) => |name, limit, per, burst, dsn| {
                Self::open(Name::new(name)?, Rate::new(limit, per, burst)?, open_backend(dsn)?)
            };
            method attempt(key: &[u8] = "", cost: i64 = 1) => Self::attempt;
            method acquire(key: &[u8] = "", cost: i64 = 1, timeout: Option<f64> = null)
                => Self::acquire;
            method reset(key: &[u8] = "") => |it: &Self, key| it.limiter.reset(key);
            method destroy() => |it: &Self| it.limiter.destroy();
        }
    }
}

impl RsRateLimiter {
    fn open(name: Name, rate: Rate, backend: Rc<Backend>) -> Result<Self> {
        Ok(Self { limiter: backend.limiter(name, rate)?.into(), backend })
    }

    #[inline]
    fn attempt(&self, key: &[u8], cost: i64) -> Result<Array> {
        let decision = self.limiter.attempt(key, cost)?;
        Ok(record([
            ("allowed", decision.is_allowed.into_zval()),
            ("remaining", decision.remaining.into_zval()),
            ("retryAfter", decision.retry_after.into_zval()),
            ("resetAfter", decision.reset_after.into_zval()),
        ]))
    }

    fn acquire(&self, key: &[u8], cost: i64, timeout: Option<f64>) -> Result<()> {
        self.limiter.acquire(key, cost, time::span("timeout", timeout)?)
    }
}
