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
use crate::backend::redis::renewal::Lease;
use crate::hold::{self, AdvancedSeat, Claim, Ending, Holder, Kind, Mode, Seat, Upgrade};
use crate::wait::Patience;

pub struct RedisSeat {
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

impl RedisSeat {
    pub fn new(redis: Rc<Redis>, claim: &Claim) -> Result<Self> {
        let keys = HoldKeys::new(redis.keys(), claim.kind, &claim.name)?;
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
    fn on_hold(&self, call: Call, claim: &Claim) -> Call {
        let call = call.arg(self.taken.as_ref().map_or(&[][..], |taken| taken.draft.id()));
        if claim.detached { call.arg(&*claim.owner.text()) } else { call.arg("") }
    }

    /// `None` when there can be no hold: none was taken, or its lease ran out with the server out of reach.
    fn ask<T: FromRedisValue>(&self, claim: &Claim, call: &Call) -> Result<Option<T>> {
        if self.taken.is_none() && !claim.detached {
            return Ok(None);
        }
        match self.redis.run(call) {
            Err(_) if self.taken.as_ref().is_some_and(Taken::has_lapsed) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Runs a script that may put the caller in line. `None` when the caller must wait.
    fn contend(&mut self, claim: &Claim, call: Call, patience: Patience) -> Result<Option<i64>> {
        // A failure drops the place, and with its subscription the server's belief in the waiter.
        let mut place = self.place.take();
        let will_wait = patience != Patience::GivesUp;
        if will_wait && place.is_none() {
            // The line may be waiting for this very thread, which must then not block behind it.
            let goes_first = patience == Patience::Blocks
                && hold::is_held_by_this_thread(claim, self.namespace());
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

    fn is_worth_a_look(&mut self, patience: Patience) -> Result<bool> {
        match &mut self.place {
            Some(place) if patience != Patience::GivesUp => {
                place.is_worth_a_look().inspect_err(|_| self.place = None)
            }
            _ => Ok(true),
        }
    }

    /// Starts the lease of a hold that the server has granted, and waits for the replicas.
    fn secure(&self, claim: &Claim, draft: &Draft, sent: Instant) -> Result<Option<Lease>> {
        let renew = || self.redis.lease(self.on_id(&scripts::REFRESH, draft.id()));
        let lease = (!claim.detached).then(renew).transpose()?.map(|it| it.counted_from(sent));
        if self.is_durable {
            self.redis.await_replicas(self.keys.own())?;
        }
        Ok(lease)
    }

    fn release_call(&self, draft: &Draft) -> Call {
        self.on_id(&scripts::RELEASE, draft.id()).arg(&draft.record).arg(draft.owner())
    }

    /// After a failure it goes on trying in the background. No lease would end a detached hold.
    fn give_back(&self, claim: &Claim, draft: &Draft) -> Result<bool> {
        let release = self.release_call(draft);
        self.redis.call(&release).inspect_err(|_| self.redis.send_later(release, claim.detached))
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

impl Seat for RedisSeat {
    fn namespace(&self) -> &str {
        self.redis.lock_namespace()
    }

    fn try_take(&mut self, claim: &Claim, &mode: &Mode, patience: Patience) -> Result<bool> {
        if !self.is_worth_a_look(patience)? {
            return Ok(false);
        }
        let (weight, limit) = match mode {
            Mode::Exclusive => (WHOLE, WHOLE),
            Mode::Shared => (1, WHOLE),
            Mode::Permits { count, limit } => (count.into(), limit.into()),
        };
        let lease = (!claim.detached).then(|| self.redis.lease_time());
        let draft = Draft::new(
            weight,
            lease,
            claim.ttl,
            &self.redis.session().process,
            &claim.owner.text(),
        );
        let call = self.keys.call(&scripts::TAKE).arg(&draft.record).arg(draft.owner());
        let call = match lease.into_iter().chain(claim.ttl).min() {
            Some(life) if mode == Mode::Exclusive => call.arg(millis(life)).arg(limit),
            _ => call.arg("").arg(limit),
        };
        let sent = Instant::now();
        let expires = claim.ttl.map(|ttl| sent + ttl);
        match self.contend(claim, call, patience) {
            Ok(None) => return Ok(false),
            Ok(Some(_)) => {}
            Err(error) => {
                if error.may_have_run() {
                    self.redis.send_later(self.release_call(&draft), claim.detached);
                }
                return Err(error);
            }
        }
        match self.secure(claim, &draft, sent) {
            Ok(lease) => self.taken = Some(Taken { draft, lease, expires }),
            Err(error) => {
                return Err(self.give_back(claim, &draft).err().unwrap_or(harmless(error)));
            }
        }
        Ok(true)
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let Some(place) = &mut self.place else { return Ok(()) };
        place.sleep(at_most).inspect_err(|_| self.place = None)
    }

    fn leave_line(&mut self, _claim: &Claim) {
        if let Some(place) = self.place.take() {
            // The end of the subscription says the same, only later.
            let _ = self.redis.call::<()>(&self.keys.call(&scripts::LEAVE).arg(&place.channel));
        }
    }

    fn release(&mut self, claim: &Claim, _ending: Ending) -> Result<bool> {
        let Some(taken) = self.taken.take() else { return Ok(false) };
        let stood = taken.stands();
        self.give_back(claim, &taken.draft)
            .or_else(|error| if stood { Err(error) } else { Ok(false) })
    }

    fn release_by_owner(&mut self, claim: &Claim) -> Result<bool> {
        self.redis.call(&self.keys.call(&scripts::RELEASE).arg("").arg(&*claim.owner.text()))
    }

    fn disown(&mut self) {
        (self.taken, self.place) = (None, None);
    }

    fn held_mode(&mut self, claim: &Claim) -> Result<Option<Mode>> {
        let weigh = self.on_hold(self.keys.call(&scripts::WEIGH), claim);
        Ok(match self.ask::<(u64, u64)>(claim, &weigh)? {
            None | Some((0, _)) => None,
            Some((WHOLE, _)) => Some(Mode::Exclusive),
            Some(_) if claim.kind == Kind::Lock => Some(Mode::Shared),
            Some((count, _)) => {
                Some(Mode::Permits { count: count as u32, limit: Mode::MAX_PERMITS })
            }
        })
    }

    fn refresh(&mut self, claim: &Claim, ttl: Option<Duration>) -> Result<bool> {
        let refresh = self.on_hold(self.keys.call(&scripts::REFRESH), claim);
        let expires = ttl.map(|ttl| Instant::now() + ttl);
        let outcome = self.ask(claim, &refresh.arg(ttl.map_or(0, millis)));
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

    fn holders(&mut self, _claim: &Claim) -> Result<Vec<Holder>> {
        report::holders(&self.redis, &self.keys)
    }

    fn available(&mut self, _claim: &Claim, limit: u32) -> Result<u32> {
        let (_, load): (u64, u64) = self.redis.run(&self.on_id(&scripts::WEIGH, b""))?;
        Ok(limit.saturating_sub(load.try_into().unwrap_or(u32::MAX)))
    }

    fn lease_left(&self) -> Option<Duration> {
        self.taken.as_ref()?.lease.as_ref().map(Lease::left)
    }

    fn advanced(&mut self) -> Result<&mut dyn AdvancedSeat> {
        Ok(self)
    }
}

impl AdvancedSeat for RedisSeat {
    fn try_upgrade(&mut self, claim: &Claim, patience: Patience) -> Result<Upgrade> {
        if !self.is_worth_a_look(patience)? {
            return Ok(Upgrade::Blocked);
        }
        let upgrade = self.on_hold(self.keys.call(&scripts::UPGRADE), claim);
        Ok(match self.contend(claim, upgrade, patience)? {
            None => Upgrade::Blocked,
            Some(0) => Upgrade::Lost,
            Some(..0) => Upgrade::Rival,
            Some(_) => {
                self.redis.await_replicas(self.keys.own()).map_err(unconfirmed)?;
                Upgrade::Done
            }
        })
    }

    fn downgrade(&mut self, claim: &Claim) -> Result<bool> {
        let downgrade = self.on_hold(self.keys.call(&scripts::DOWNGRADE), claim);
        Ok(self.ask(claim, &downgrade)?.unwrap_or(false))
    }

    fn fence(&mut self, claim: &Claim) -> Result<Option<u64>> {
        let fence = self.on_hold(self.keys.call_with_last_fence(&scripts::FENCE), claim);
        Ok(self.ask::<Option<u64>>(claim, &fence.arg(millis(self.redis.lease_time())))?.flatten())
    }

    fn force_release(&mut self, _claim: &Claim) -> Result<bool> {
        self.redis.call(&self.keys.call(&scripts::FORCE))
    }
}
