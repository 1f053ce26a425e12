//! One object's hold on Redis, and its place in line.

use std::rc::Rc;
use std::time::{Duration, Instant};

use redis::{FromRedisValue, Value};

use super::draft::Draft;
use super::keys::HoldKeys;
use super::place::{FIRST_TICKET, Place};
use super::report;
use super::scripts::{self, WHOLE};
use crate::Result;
use crate::backend::redis::Redis;
use crate::backend::redis::call::{Call, Script, millis};
use crate::backend::redis::link::{decode, harmless, unconfirmed};
use crate::runtime::renewal::Lease;
use crate::runtime::wait::WaitMode;
use crate::sync::{
    self, Convertible, Detachable, Expiring, Fenced, Forcible, Holder, LockKind, LockMode,
    LockSpec, LockStatus, RawLock, ReleaseKind, UpgradeResult,
};

pub struct RedisLock {
    redis: Rc<Redis>,
    keys: HoldKeys,
    taken: Option<Taken>,
    place: Option<Place>,
    /// False where the loss of the hold does no harm.
    is_durable: bool,
}

struct Taken {
    draft: Draft,
    /// `None` for a detached hold.
    lease: Option<Lease>,
    /// The earliest that its ttl can end.
    expires: Option<Instant>,
}

impl RedisLock {
    pub fn new(redis: Rc<Redis>, spec: &LockSpec) -> Result<Self> {
        let keys = HoldKeys::new(redis.keys(), spec.kind, &spec.name)?;
        Ok(Self { redis, keys, taken: None, place: None, is_durable: true })
    }

    /// Accepts a server that evicts, and waits for no replica.
    pub fn best_effort(self) -> Self {
        Self { is_durable: false, ..self }
    }

    fn on_id(&self, script: &'static Script, id: &[u8]) -> Call {
        self.keys.call(script).arg(id).arg("")
    }

    /// Adds what a script needs to find the hold.
    fn on_hold(&self, call: Call, spec: &LockSpec) -> Call {
        let call = call.arg(self.taken.as_ref().map_or(&[][..], |taken| taken.draft.id()));
        if spec.detached { call.arg(&*spec.owner.text()) } else { call.arg("") }
    }

    /// `None` when there can be no hold: none was taken, or its lease ran out with the server out of reach.
    fn ask<T: FromRedisValue>(&self, spec: &LockSpec, call: &Call) -> Result<Option<T>> {
        if self.taken.is_none() && !spec.detached {
            return Ok(None);
        }
        match self.redis.run(call) {
            Err(_) if self.taken.as_ref().is_some_and(Taken::has_lapsed) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Runs a script that may put the caller in line. `None` when the caller must wait.
    fn contend(&mut self, spec: &LockSpec, call: Call, wait_mode: WaitMode) -> Result<Option<i64>> {
        // A failure drops the place, and with its subscription the server's belief in the waiter.
        let mut place = self.place.take();
        let will_wait = wait_mode != WaitMode::Try;
        if will_wait && place.is_none() {
            // The line may be waiting for this very thread, which must then not block behind it.
            let goes_first = wait_mode == WaitMode::Block
                && sync::is_held_by_this_thread(spec, self.namespace());
            place =
                Some(Place::new(&self.redis, self.keys.own(), goes_first.then_some(FIRST_TICKET))?);
        }
        let call = call.arg(place.as_ref().map_or(&[][..], |place| &place.channel)).arg(will_wait);
        let call = match place.as_ref().and_then(|place| place.ticket) {
            Some(ticket) => call.arg(ticket),
            None => call.arg("+inf"),
        };
        let call = if self.is_durable { call.durable() } else { call };
        match self.redis.run(&call)? {
            Value::Int(verdict) => Ok(Some(verdict)),
            reply => {
                let (ticket, pause) = decode(reply)?;
                self.place = place.filter(|_| will_wait);
                self.place.iter_mut().for_each(|it| it.note(ticket, Duration::from_millis(pause)));
                Ok(None)
            }
        }
    }

    fn is_worth_a_look(&mut self, wait_mode: WaitMode) -> Result<bool> {
        match &mut self.place {
            Some(place) if wait_mode != WaitMode::Try => {
                place.is_worth_a_look().inspect_err(|_| self.place = None)
            }
            _ => Ok(true),
        }
    }

    /// Starts the lease of a hold that the server has granted, and waits for the replicas.
    fn secure(&self, spec: &LockSpec, draft: &Draft, sent: Instant) -> Result<Option<Lease>> {
        let renew = || self.redis.lease(self.on_id(&scripts::REFRESH, draft.id()));
        let lease = (!spec.detached).then(renew).transpose()?.map(|it| it.counted_from(sent));
        if self.is_durable {
            self.redis.await_replicas(self.keys.own())?;
        }
        Ok(lease)
    }

    fn release_call(&self, draft: &Draft) -> Call {
        self.on_id(&scripts::RELEASE, draft.id()).arg(&draft.record).arg(draft.owner())
    }

    /// After a failure it goes on trying in the background. No lease would end a detached hold.
    fn give_back(&self, spec: &LockSpec, draft: &Draft) -> Result<bool> {
        let release = self.release_call(draft);
        self.redis.call(&release).inspect_err(|_| self.redis.send_later(release, spec.detached))
    }
}

impl Taken {
    fn has_lapsed(&self) -> bool {
        self.lease.as_ref().is_some_and(Lease::has_lapsed)
    }

    /// As far as can be told without the server.
    fn stands(&self) -> bool {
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
        if !self.is_worth_a_look(wait_mode)? {
            return Ok(false);
        }
        let (weight, limit) = match mode {
            LockMode::Exclusive => (WHOLE, WHOLE),
            LockMode::Shared => (1, WHOLE),
            LockMode::Permits { count, limit } => (count.into(), limit.into()),
        };
        let lease = (!spec.detached).then(|| self.redis.lease_time());
        let draft =
            Draft::new(weight, lease, spec.ttl, &self.redis.session().process, &spec.owner.text());
        let call = self.keys.call(&scripts::TAKE).arg(&draft.record).arg(draft.owner());
        let call = match lease.into_iter().chain(spec.ttl).min() {
            Some(life) if mode == LockMode::Exclusive => call.arg(millis(life)).arg(limit),
            _ => call.arg("").arg(limit),
        };
        let sent = Instant::now();
        let expires = spec.ttl.map(|ttl| sent + ttl);
        match self.contend(spec, call, wait_mode) {
            Ok(None) => return Ok(false),
            Ok(Some(_)) => {}
            Err(error) => {
                if error.may_have_run() {
                    self.redis.send_later(self.release_call(&draft), spec.detached);
                }
                return Err(error);
            }
        }
        match self.secure(spec, &draft, sent) {
            Ok(lease) => self.taken = Some(Taken { draft, lease, expires }),
            Err(error) => {
                return Err(self.give_back(spec, &draft).err().unwrap_or(harmless(error)));
            }
        }
        Ok(true)
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let Some(place) = &mut self.place else { return Ok(()) };
        place.sleep(at_most).inspect_err(|_| self.place = None)
    }

    fn cancel_wait(&mut self, _spec: &LockSpec) {
        if let Some(place) = self.place.take() {
            // The end of the subscription says the same, only later.
            let _ = self.redis.call::<()>(&self.keys.call(&scripts::LEAVE).arg(&place.channel));
        }
    }

    fn release(&mut self, spec: &LockSpec, _ending: ReleaseKind) -> Result<bool> {
        let Some(taken) = self.taken.take() else { return Ok(false) };
        let stood = taken.stands();
        self.give_back(spec, &taken.draft)
            .or_else(|error| if stood { Err(error) } else { Ok(false) })
    }

    fn disown(&mut self) {
        (self.taken, self.place) = (None, None);
    }

    fn held_mode(&mut self, spec: &LockSpec) -> Result<Option<LockMode>> {
        let weigh = self.on_hold(self.keys.call(&scripts::WEIGH), spec);
        Ok(match self.ask::<(u64, u64)>(spec, &weigh)? {
            None | Some((0, _)) => None,
            Some((WHOLE, _)) => Some(LockMode::Exclusive),
            Some(_) if spec.kind == LockKind::Lock => Some(LockMode::Shared),
            Some((count, _)) => {
                Some(LockMode::Permits { count: count as u32, limit: LockMode::MAX_PERMITS })
            }
        })
    }
}

impl LockStatus for RedisLock {
    fn holders(&mut self, _spec: &LockSpec) -> Result<Vec<Holder>> {
        report::holders(&self.redis, &self.keys)
    }

    fn available(&mut self, _spec: &LockSpec, limit: u32) -> Result<u32> {
        let (_, load): (u64, u64) = self.redis.run(&self.on_id(&scripts::WEIGH, b""))?;
        Ok(limit.saturating_sub(load.try_into().unwrap_or(u32::MAX)))
    }

    fn lease_left(&self) -> Option<Duration> {
        self.taken.as_ref()?.lease.as_ref().map(Lease::left)
    }
}

impl Expiring for RedisLock {
    fn refresh(&mut self, spec: &LockSpec, ttl: Option<Duration>) -> Result<bool> {
        let refresh = self.on_hold(self.keys.call(&scripts::REFRESH), spec);
        let expires = ttl.map(|ttl| Instant::now() + ttl);
        let outcome = self.ask(spec, &refresh.arg(ttl.map_or(0, millis)));
        if let Some(taken) = &mut self.taken {
            taken.expires = match outcome {
                Ok(Some(true)) => expires,
                Ok(_) => Some(Instant::now()),
                // It may have run or not.
                Err(_) => taken.expires.into_iter().chain(expires).min(),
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
        if !self.is_worth_a_look(wait_mode)? {
            return Ok(UpgradeResult::Blocked);
        }
        let upgrade = self.on_hold(self.keys.call(&scripts::UPGRADE), spec);
        Ok(match self.contend(spec, upgrade, wait_mode)? {
            None => UpgradeResult::Blocked,
            Some(0) => UpgradeResult::Lost,
            Some(..0) => UpgradeResult::Rival,
            Some(_) => {
                self.redis.await_replicas(self.keys.own()).map_err(unconfirmed)?;
                UpgradeResult::Done
            }
        })
    }

    fn downgrade(&mut self, spec: &LockSpec) -> Result<bool> {
        let downgrade = self.on_hold(self.keys.call(&scripts::DOWNGRADE), spec);
        Ok(self.ask(spec, &downgrade)?.unwrap_or(false))
    }
}

impl Fenced for RedisLock {
    fn fence(&mut self, spec: &LockSpec) -> Result<Option<u64>> {
        let fence = self.on_hold(self.keys.call_with_last_fence(&scripts::FENCE), spec);
        Ok(self.ask::<Option<u64>>(spec, &fence.arg(millis(self.redis.lease_time())))?.flatten())
    }
}

impl Forcible for RedisLock {
    fn force_release(&mut self, _spec: &LockSpec) -> Result<bool> {
        self.redis.call(&self.keys.call(&scripts::FORCE))
    }
}
