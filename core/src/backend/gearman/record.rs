//! What a job carries beside its payload, and where: in its unique id if that has room, so that the body
//! is the payload alone, and else on a first line of the body.

use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};

use super::wire::{Request, number, split};
use crate::broker::Attempts;
use crate::os::random;
use crate::queue::{Backoff, JobId, Priority};

const VERSION: &str = "rs1:";
/// gearmand accepts one more byte, and damages that job.
pub const LONGEST_UNIQUE: usize = 63;
/// Leaves room in a unique id for a new record with no back-off, and under 100 attempts or no limit.
pub const LONGEST_PLAIN_ID: usize = 41;
/// What may not stand in a word of a line.
pub const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub id: JobId,
    /// -1, 0 or 1.
    pub priority: Priority,
    /// Of the deliveries before this copy was made.
    pub attempts: Attempts,
    pub backoff: Backoff,
}

/// A job in the function of the failed ones.
#[derive(Debug, PartialEq)]
pub struct Failure<'a> {
    pub record: Record,
    /// In microseconds of Unix time.
    pub at: u64,
    pub error: &'a [u8],
    pub payload: &'a [u8],
}

/// A unique id that holds no record. gearmand drops a job whose unique id it has, so each copy of a job
/// needs a new one.
pub fn new_unique() -> String {
    format!("{VERSION}{:016x}", random::token()[0])
}

impl Record {
    /// `priority,made,losses,most:backoff:id`
    fn text(&self) -> String {
        let Attempts { made, losses, most } = self.attempts;
        let most = most.map(|most| most.to_string()).unwrap_or_default();
        let seconds = |micros: &[u8; 8]| (u64::from_le_bytes(*micros) as f64 / 1e6).to_string();
        let delays = Vec::from_iter(self.backoff.as_bytes().as_chunks().0.iter().map(seconds));
        let (priority, id) = (self.priority.get(), self.id.as_bytes());
        // An id of the longest length must fit a unique id, even with a `%` in it.
        let id = match str::from_utf8(id) {
            Ok(plain) if id.iter().all(u8::is_ascii_graphic) => plain.to_owned(),
            _ => format!(" {}", percent_encode(id, ESCAPED)),
        };
        format!("{priority},{made},{losses},{most}:{}:{id}", delays.join(","))
    }

    fn parse(text: &[u8]) -> Option<Self> {
        let [numbers, delays, id] = split(text, b':')?;
        let [priority, made, losses, most] = split(numbers, b',')?;
        let most = if most.is_empty() { None } else { Some(number(most).filter(|&it| it > 0)?) };
        let mut backoff = Vec::new();
        for seconds in delays.split(|&byte| byte == b',').filter(|_| !delays.is_empty()) {
            let delay = Duration::try_from_secs_f64(number(seconds)?).ok()?;
            let is_allowed =
                delay <= crate::time::LONGEST && backoff.len() < 8 * Backoff::MAX_DELAYS;
            let micros = is_allowed.then(|| (delay.as_secs_f64() * 1e6).round() as u64)?;
            backoff.extend(micros.to_le_bytes());
        }
        let decoded = id.strip_prefix(b" ").map(|id| Vec::from_iter(percent_decode(id)));
        Some(Self {
            id: JobId::new(decoded.as_deref().unwrap_or(id)).ok()?,
            priority: Priority::new(number(priority).filter(|it| (-1..=1).contains(it))?).ok()?,
            attempts: Attempts { made: number(made)?, losses: number(losses)?, most },
            backoff: Backoff::from_bytes(backoff),
        })
    }

    pub fn request(&self) -> Request {
        match self.priority.get() {
            ..0 => Request::SubmitLow,
            0 => Request::SubmitNormal,
            1.. => Request::SubmitHigh,
        }
    }

    /// `None` if it is too long. Only copies of one job with equal counts rely on the random part.
    pub fn as_unique(&self) -> Option<String> {
        let unique = format!("{VERSION}{:06x}:{}", random::token()[0] >> 40, self.text());
        (unique.len() <= LONGEST_UNIQUE).then_some(unique)
    }

    pub fn before(&self, payload: &[u8]) -> Vec<u8> {
        [self.text().as_bytes(), b"\n", payload].concat()
    }

    /// The record of a ready job, and where its payload starts. `None` for another program's job.
    pub fn of_ready(unique: &[u8], body: &[u8]) -> Option<(Self, usize)> {
        match split(unique.strip_prefix(VERSION.as_bytes())?, b':') {
            Some([_, text]) => Some((Self::parse(text)?, 0)),
            None => Self::in_body(body),
        }
    }

    pub fn in_body(body: &[u8]) -> Option<(Self, usize)> {
        let [text, _] = split(body, b'\n')?;
        Some((Self::parse(text)?, text.len() + 1))
    }
}

impl<'a> Failure<'a> {
    pub fn body(&self) -> Vec<u8> {
        let lines = format!("{}\n{} {}\n", self.record.text(), self.at, self.error.len());
        [lines.as_bytes(), self.error, self.payload].concat()
    }

    pub fn parse(body: &'a [u8]) -> Option<Self> {
        let [record, numbers, rest] = split(body, b'\n')?;
        let [at, length] = split(numbers, b' ')?;
        let (error, payload) = rest.split_at_checked(number(length)?)?;
        Some(Self { record: Record::parse(record)?, at: number(at)?, error, payload })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_comes_back_from_a_unique_id_and_from_a_body() {
        let mut record = Record {
            id: JobId::new(&[b'%'; LONGEST_PLAIN_ID]).unwrap(),
            priority: Priority::new(-1).unwrap(),
            attempts: Attempts { made: 0, losses: 0, most: Some(99) },
            backoff: Backoff::default(),
        };
        let unique = record.as_unique().unwrap();
        assert_eq!(Record::of_ready(unique.as_bytes(), b"a\nb"), Some((record.clone(), 0)));

        record.id = JobId::new(b"a:b,c \n%41\0\xff, and too long for a unique id").unwrap();
        record.backoff = Backoff::new(&[0.0, 0.000_001, 0.3, 86_400.5]).unwrap();
        assert_eq!(record.as_unique(), None);
        let body = record.before(b"a\nb");
        let read = Record::of_ready(new_unique().as_bytes(), &body);
        assert_eq!(read, Some((record.clone(), body.len() - 3)));

        let failure = Failure { record, at: 7, error: b"x\ny", payload: b"\nz" };
        assert_eq!(Failure::parse(&failure.body()).as_ref(), Some(&failure));
    }
}
