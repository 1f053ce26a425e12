//! One lock or semaphore object on Redis: each step is one script in `lua/`.

use std::rc::Rc;
use std::time::{Duration, Instant};

use redis::{FromRedisValue, Value};

use super::keys::LockKeys;
use super::record::HoldRecord;
use super::report;
use super::scripts::{self, EXCLUSIVE_WEIGHT};
use super::waiter::{FIRST_TICKET, LockWaiter};
use crate::Result;
use crate::backend::redis::client::{Call, Script, as_maybe_run, as_not_run, decode, millis};
use crate::backend::redis::handle::Redis;
use crate::runtime::renewal::Lease;
use crate::runtime::wait::WaitMode;
use crate::sync::{
    self, Convertible, Detachable, Expiring, Fenced, Forcible, Holder, LockKind, LockMode,
    LockShortcuts, LockSpec, LockStatus, RawLock, ReleaseKind, UpgradeResult,
};

pub struct RedisLock {
    redis: Rc<Redis>,
    keys: LockKeys,
    hold: Option<OwnHold>,
    waiter: Option<LockWaiter>,
    /// False where the loss of the hold does no harm.
    is_durable: bool,
}

struct OwnHold {
    record: HoldRecord,
    /// `None` for a detached hold.
    lease: Option<Lease>,
    /// The earliest that its ttl can end.
    expires: Option<Instant>,
}

impl RedisLock {
    pub fn new(redis: Rc<Redis>, spec: &LockSpec) -> Result<Self> {
        let keys = LockKeys::new(redis.keys(), spec.kind, &spec.name)?;
        Ok(Self { redis, keys, hold: None, waiter: None, is_durable: true })
    }

    /// Accepts a server that evicts, and waits for no replica.
    pub fn best_effort(self) -> Self {
        Self { is_durable: false, ..self }
    }

    fn call_for_id(&self, script: &'static Script, id: &[u8]) -> Call {
        self.keys.call(script).arg(id).arg("")
    }

    /// Adds what a script needs to find the hold.
    fn identify_hold(&self, call: Call, spec: &LockSpec) -> Call {
        let call = call.arg(self.hold.as_ref().map_or(&[][..], |hold| hold.record.id()));
        if spec.detached { call.arg(&*spec.owner.text()) } else { call.arg("") }
    }

    /// `None` when there can be no hold: none was taken, or its lease ran out with the server out of reach.
    fn run_if_held<T: FromRedisValue>(&self, spec: &LockSpec, call: &Call) -> Result<Option<T>> {
        if self.hold.is_none() && !spec.detached {
            return Ok(None);
        }
        match self.redis.run(call) {
            Err(_) if self.hold.as_ref().is_some_and(OwnHold::has_lapsed) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Runs a script that may add the caller to the wait queue. `None` when the caller must wait.
    fn run_or_enqueue(
        &mut self,
        spec: &LockSpec,
        call: Call,
        wait_mode: WaitMode,
    ) -> Result<Option<i64>> {
        // A failure drops the waiter. Its subscription ends, which tells the server that it has gone.
        let mut waiter = self.waiter.take();
        let will_wait = wait_mode != WaitMode::Try;
        if will_wait && waiter.is_none() {
            // The others may be waiting for a hold of this very thread: behind them it would deadlock.
            let goes_first = wait_mode == WaitMode::Block
                && sync::is_held_by_this_thread(spec, self.namespace());
            waiter =
                Some(LockWaiter::new(&self.redis, &self.keys, goes_first.then_some(FIRST_TICKET))?);
        }
        let call = match &waiter {
            Some(waiter) => call.arg(&waiter.channel).arg(will_wait).arg(waiter.ticket),
            None => call,
        };
        let call = if self.is_durable { call.durable() } else { call };
        match self.redis.run(&call)? {
            Value::Int(result) => Ok(Some(result)),
            reply => {
                let (ticket, pause) = decode(reply)?;
                self.waiter = waiter.filter(|_| will_wait);
                self.waiter
                    .iter_mut()
                    .for_each(|it| it.schedule_poll(ticket, Duration::from_millis(pause)));
                Ok(None)
            }
        }
    }

    fn should_poll(&mut self, wait_mode: WaitMode) -> Result<bool> {
        match &mut self.waiter {
            Some(waiter) if wait_mode != WaitMode::Try => {
                waiter.should_poll().inspect_err(|_| self.waiter = None)
            }
            _ => Ok(true),
        }
    }

    /// Starts the lease of a hold that the server has granted, and waits for the replicas.
    fn confirm_grant(
        &self,
        spec: &LockSpec,
        record: &HoldRecord,
        sent: Instant,
    ) -> Result<Option<Lease>> {
        let renew = || self.redis.lease(self.call_for_id(&scripts::REFRESH, record.id()));
        let lease = (!spec.detached).then(renew).transpose()?.map(|it| it.counted_from(sent));
        if self.is_durable {
            self.redis.client().await_replicas(self.keys.main())?;
        }
        Ok(lease)
    }

    fn release_call(&self, record: &HoldRecord) -> Call {
        self.keys.call(&scripts::RELEASE).arg(&record.bytes).arg(record.owner())
    }

    /// After a failure it goes on trying in the background. No lease would end a detached hold.
    fn release_or_defer(&self, spec: &LockSpec, record: &HoldRecord) -> Result<bool> {
        let release = self.release_call(record);
        self.redis.call(&release).inspect_err(|_| self.redis.send_later(release, spec.detached))
    }
}

impl OwnHold {
    fn has_lapsed(&self) -> bool {
        self.lease.as_ref().is_some_and(Lease::has_lapsed)
    }

    /// As far as can be told without the server.
    fn is_valid(&self) -> bool {
        !self.has_lapsed()
            && self.lease.as_ref().and_then(Lease::ended_early).is_none()
            && self.expires.is_none_or(|end| Instant::now() < end)
    }
}

impl RawLock for RedisLock {
    fn namespace(&self) -> &str {
        self.redis.lock_namespace()
    }

    fn try_acquire(
        &mut self,
        spec: &LockSpec,
        &mode: &LockMode,
        wait_mode: WaitMode,
    ) -> Result<bool> {
        if !self.should_poll(wait_mode)? {
            return Ok(false);
        }
        let (weight, limit) = match mode {
            LockMode::Exclusive => (EXCLUSIVE_WEIGHT, EXCLUSIVE_WEIGHT),
            LockMode::Shared => (1, EXCLUSIVE_WEIGHT),
            LockMode::Permits { count, limit } => (count.into(), limit.into()),
        };
        let lease = (!spec.detached).then(|| self.redis.lease_time());
        let record = HoldRecord::new(weight, lease, spec.ttl, &spec.owner.text());
        let call = self.keys.call(&scripts::ACQUIRE).arg(&record.bytes).arg(record.owner());
        let call = match lease.into_iter().chain(spec.ttl).min() {
            Some(life) if mode == LockMode::Exclusive => call.arg(millis(life)).arg(limit),
            _ => call.arg("").arg(limit),
        };
        let sent = Instant::now();
        let expires = spec.ttl.map(|ttl| sent + ttl);
        match self.run_or_enqueue(spec, call, wait_mode) {
            Ok(None) => return Ok(false),
            Ok(Some(_)) => {}
            Err(error) => {
                if error.may_have_run() {
                    self.redis.send_later(self.release_call(&record), spec.detached);
                }
                return Err(error);
            }
        }
        match self.confirm_grant(spec, &record, sent) {
            Ok(lease) => self.hold = Some(OwnHold { record, lease, expires }),
            Err(error) => {
                return Err(self
                    .release_or_defer(spec, &record)
                    .err()
                    .unwrap_or(as_not_run(error)));
            }
        }
        Ok(true)
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let Some(waiter) = &mut self.waiter else { return Ok(()) };
        waiter.sleep(at_most).inspect_err(|_| self.waiter = None)
    }

    fn cancel_wait(&mut self, _spec: &LockSpec) {
        if let Some(waiter) = self.waiter.take() {
            // If this fails, the end of the subscription removes the waiter, only later.
            let _ =
                self.redis.call::<()>(&self.keys.call(&scripts::CANCEL_WAIT).arg(&waiter.channel));
        }
    }

    fn release(&mut self, spec: &LockSpec, _ending: ReleaseKind) -> Result<bool> {
        let Some(hold) = self.hold.take() else { return Ok(false) };
        let was_valid = hold.is_valid();
        self.release_or_defer(spec, &hold.record)
            .or_else(|error| if was_valid { Err(error) } else { Ok(false) })
    }

    fn disown(&mut self) {
        (self.hold, self.waiter) = (None, None);
    }

    fn held_mode(&mut self, spec: &LockSpec) -> Result<Option<LockMode>> {
        let weight = self.identify_hold(self.keys.call(&scripts::WEIGHT), spec);
        Ok(match self.run_if_held::<(u64, u64)>(spec, &weight)? {
            None | Some((0, _)) => None,
            Some((EXCLUSIVE_WEIGHT, _)) => Some(LockMode::Exclusive),
            Some(_) if spec.kind == LockKind::Lock => Some(LockMode::Shared),
            Some((count, _)) => {
                Some(LockMode::Permits { count: count as u32, limit: LockMode::MAX_PERMITS })
            }
        })
    }
}

impl LockShortcuts for RedisLock {}

impl LockStatus for RedisLock {
    fn holders(&mut self, _spec: &LockSpec) -> Result<Vec<Holder>> {
        report::holders(&self.redis, &self.keys)
    }

    fn available(&mut self, _spec: &LockSpec, limit: u32) -> Result<u32> {
        let (_, load): (u64, u64) = self.redis.run(&self.call_for_id(&scripts::WEIGHT, b""))?;
        Ok(limit.saturating_sub(load.try_into().unwrap_or(u32::MAX)))
    }

    fn lease_left(&self) -> Option<Duration> {
        self.hold.as_ref()?.lease.as_ref().map(Lease::left)
    }
}

impl Expiring for RedisLock {
    fn refresh(&mut self, spec: &LockSpec, ttl: Option<Duration>) -> Result<bool> {
        let refresh = self.identify_hold(self.keys.call(&scripts::REFRESH), spec);
        let expires = ttl.map(|ttl| Instant::now() + ttl);
        let outcome = self.run_if_held(spec, &refresh.arg(ttl.map_or(0, millis)));
        if let Some(hold) = &mut self.hold {
            hold.expires = match outcome {
                Ok(Some(true)) => expires,
                Ok(_) => Some(Instant::now()),
                // It may have run or not.
                Err(_) => hold.expires.into_iter().chain(expires).min(),
            };
        }
        Ok(outcome?.unwrap_or(false))
    }
}

impl Detachable for RedisLock {
    fn release_by_owner(&mut self, spec: &LockSpec) -> Result<bool> {
        self.redis.call(&self.keys.call(&scripts::RELEASE).arg("").arg(&*spec.owner.text()))
    }
}

impl Convertible for RedisLock {
    fn try_upgrade(&mut self, spec: &LockSpec, wait_mode: WaitMode) -> Result<UpgradeResult> {
        if !self.should_poll(wait_mode)? {
            return Ok(UpgradeResult::Blocked);
        }
        let upgrade = self.identify_hold(self.keys.call(&scripts::UPGRADE), spec);
        Ok(match self.run_or_enqueue(spec, upgrade, wait_mode)? {
            None => UpgradeResult::Blocked,
            Some(0) => UpgradeResult::Lost,
            Some(..0) => UpgradeResult::Rival,
            Some(_) => {
                self.redis.client().await_replicas(self.keys.main()).map_err(as_maybe_run)?;
                UpgradeResult::Done
            }
        })
    }

    fn downgrade(&mut self, spec: &LockSpec) -> Result<bool> {
        let downgrade = self.identify_hold(self.keys.call(&scripts::DOWNGRADE), spec);
        Ok(self.run_if_held(spec, &downgrade)?.unwrap_or(false))
    }
}

impl Fenced for RedisLock {
    fn fence(&mut self, spec: &LockSpec) -> Result<Option<u64>> {
        let fence = self.identify_hold(self.keys.call_with_last_fence(&scripts::FENCE), spec);
        Ok(self
            .run_if_held::<Option<u64>>(spec, &fence.arg(millis(self.redis.lease_time())))?
            .flatten())
    }
}

impl Forcible for RedisLock {
    fn force_release(&mut self, _spec: &LockSpec) -> Result<bool> {
        self.redis.call(&self.keys.call(&scripts::FORCE))
    }
}
