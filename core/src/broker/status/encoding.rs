//! A record as a value in a table: a flat list, in the order of docs/formats/status.md.

use std::time::Duration;

use super::record::{Job, Record, Tag, Terms};
use crate::broker::Attempts;
use crate::error::Defect;
use crate::queue::{JobId, JobState};
use crate::value::{Item, ValueReader, ValueWriter, damaged};
use crate::{Error, Result};

const VERSION: i64 = 1;

pub fn encode(record: &Record) -> Vec<u8> {
    let int = |number: u64| Item::Int(number as i64);
    let limit = |most: Option<u32>| most.map_or(Item::Null, |most| int(most.into()));
    let span = |keep: Option<Duration>| keep.map_or(Item::Null, |it| int(it.as_micros() as u64));
    let mut items = vec![
        Item::Int(VERSION),
        record.id.as_ref().map_or(Item::Null, |id| Item::String(id.as_bytes())),
        int(record.first.into()),
        int(record.pending_from.into()),
        int(record.next.into()),
        int(record.admitted),
        int(record.strays.into()),
        limit(record.terms.max_attempts),
        span(record.terms.keep),
        int(record.last_due),
        int(record.lingers_until),
    ];
    if let Some(job) = &record.job {
        let (Tag::Serial(tag) | Tag::Foreign(tag)) = job.tag;
        items.extend([
            Item::String(job.state.name().as_bytes()),
            Item::Bool(job.tag == Tag::Foreign(tag)),
            int(tag.into()),
            int(job.time),
            int(job.attempts.made.into()),
            int(job.attempts.losses.into()),
            limit(job.attempts.most),
            span(job.keep),
            int(job.delivery),
            Item::Bool(job.may_be_requeued),
            Item::Float(job.progress),
        ]);
        let texts = [&job.message, &job.result, &job.error, &job.trace];
        items.extend(texts.map(|text| text.as_deref().map_or(Item::Null, Item::String)));
    }
    let mut bytes = Vec::with_capacity(128);
    let mut writer = ValueWriter::new(&mut bytes);
    writer.item(Item::List(items.len() as u32));
    items.into_iter().for_each(|item| writer.item(item));
    bytes
}

pub fn decode(bytes: &[u8]) -> Result<Record> {
    let mut fields = Fields(ValueReader::new(bytes)?);
    let Item::List(_) = fields.0.item()? else { return Err(no_record()) };
    match fields.int()? as i64 {
        VERSION => {}
        version if version > VERSION => {
            let message = "A job's status is in the format of a later rsipc. Upgrade this one";
            return Err(Error::backend(message).with_defect(Defect::Newer));
        }
        _ => return Err(no_record()),
    }
    Ok(Record {
        id: fields.text()?.map(|id| JobId::new(&id).map_err(|_| no_record())).transpose()?,
        first: fields.int()? as u32,
        pending_from: fields.int()? as u32,
        next: fields.int()? as u32,
        admitted: fields.int()?,
        strays: fields.int()? as u32,
        terms: Terms { max_attempts: fields.limit()?, keep: fields.span()? },
        last_due: fields.time()?,
        lingers_until: fields.time()?,
        job: if fields.0.finish().is_ok() { None } else { Some(fields.job()?) },
    })
}

struct Fields<'a>(ValueReader<'a>);

impl Fields<'_> {
    fn job(&mut self) -> Result<Job> {
        Ok(Job {
            state: self.text()?.and_then(|name| JobState::named(&name)).ok_or_else(no_record)?,
            tag: if self.flag()? { Tag::Foreign } else { Tag::Serial }(self.int()? as u32),
            time: self.time()?,
            attempts: Attempts {
                made: self.int()? as u32,
                losses: self.int()? as u32,
                most: self.limit()?,
            },
            keep: self.span()?,
            delivery: self.int()?,
            may_be_requeued: self.flag()?,
            progress: match self.0.item()? {
                Item::Float(fraction) => fraction,
                _ => return Err(no_record()),
            },
            message: self.text()?,
            result: self.text()?,
            error: self.text()?,
            trace: self.text()?,
        })
    }

    fn int_or_null(&mut self) -> Result<Option<u64>> {
        match self.0.item()? {
            Item::Int(int) => Ok(Some(int as u64)),
            Item::Null => Ok(None),
            _ => Err(no_record()),
        }
    }

    fn int(&mut self) -> Result<u64> {
        self.int_or_null()?.ok_or_else(no_record)
    }

    /// Small enough to add to.
    fn time(&mut self) -> Result<u64> {
        self.int().map(|micros| micros.min(1 << 62))
    }

    fn limit(&mut self) -> Result<Option<u32>> {
        Ok(self.int_or_null()?.map(|most| most as u32))
    }

    fn span(&mut self) -> Result<Option<Duration>> {
        Ok(self
            .int_or_null()?
            .map(|micros| Duration::from_micros(micros).min(crate::time::LONGEST)))
    }

    fn flag(&mut self) -> Result<bool> {
        Ok(self.0.item()? == Item::Bool(true))
    }

    fn text(&mut self) -> Result<Option<Vec<u8>>> {
        match self.0.item()? {
            Item::String(text) => Ok(Some(text.to_vec())),
            Item::Null => Ok(None),
            _ => Err(no_record()),
        }
    }
}

fn no_record() -> Error {
    damaged("it is not the status of a job")
}
