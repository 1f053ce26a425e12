//! `RsAtomic`.

use std::rc::Rc;

use rsipc_core::atomic;
use rsipc_core::backend::Backend;
use rsipc_core::factory::DefaultAtomic;
use rsipc_core::name::Name;
use rsipc_core::{Result, time};

use crate::engine::{Class, Function, Registration, This, functions, open_backend};

pub struct RsAtomic {
    integer: atomic::Atomic,
    backend: Rc<Backend>,
    initial: i64,
}

impl Class for RsAtomic {
    const NAME: &'static str = "RsAtomic";
    const CLONE: Option<fn(&Self) -> Result<Self>> =
        Some(|it| Self::open(it.integer.name().clone(), it.initial, it.backend.clone()));

    #[inline]
    fn registration() -> &'static Registration {
        static REGISTRATION: Registration = Registration::new();
        &REGISTRATION
    }

    fn methods() -> Vec<Function> {
        functions! {
            constructor __construct(name: &[u8], initial: i64 = 0, backend: Option<&[u8]> = null)
                => |name, initial, dsn| Self::open(Name::new(name)?, initial, open_backend(dsn)?);
            method get() => |it: &Self| it.integer.get();
            method set(value: i64) => |it: &Self, value| it.integer.set(value);
            method add(amount: i64 = 1)
                => |it: &Self, amount| it.integer.add(amount), shortcut Self::add_one;
            method sub(amount: i64 = 1) => |it: &Self, amount| it.integer.sub(amount);
            method exchange(value: i64) => |it: &Self, value| it.integer.exchange(value);
            method compareAndSet(expected: i64, value: i64)
                => |it: &Self, expected, value| it.integer.compare_and_set(expected, value);
            method wait(current: i64, timeout: Option<f64> = null) => Self::wait;
            method destroy() => |it: &Self| it.integer.destroy();
        }
    }
}

impl RsAtomic {
    fn open(name: Name, initial: i64, backend: Rc<Backend>) -> Result<Self> {
        Ok(Self { integer: backend.atomic(name, initial)?, backend, initial })
    }

    #[inline(always)]
    fn add_one(this: This<Self>) -> Option<Result<i64>> {
        this.integer.add_fast::<DefaultAtomic>(1)
    }

    fn wait(&self, current: i64, timeout: Option<f64>) -> Result<bool> {
        self.integer.wait(current, time::span("timeout", timeout)?)
    }
}
