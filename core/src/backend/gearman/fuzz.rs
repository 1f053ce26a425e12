//! Every parser of this back end, for the checkers in `proof/`.

use super::delayed;
use super::functions::{Part, Row};
use super::marks::Mark;
use super::record::{self, Failure, Record};
use super::wire::{self, Reply};

/// Reads `bytes` as all that a server sent, and gives the number of replies.
///
/// # Panics
///
/// If a reply depends on what follows it, or a record does not survive being written again.
pub fn read_replies(mut bytes: &[u8]) -> usize {
    let mut replies = 0;
    while let Ok(Some((reply, length))) = wire::parse(bytes) {
        assert_eq!(wire::parse(&bytes[..length - 1]), Ok(None));
        match &reply {
            Reply::Assigned(job) => read_job(&job.unique, &job.data),
            Reply::Line(line) => {
                Row::parse(line).map(|row| (Part::of(row.function), Mark::parse(row.function)));
                delayed::due_of(line, "tag");
            }
            _ => {}
        }
        assert_eq!(wire::parse(&bytes[..length]), Ok(Some((reply, length))));
        (bytes, replies) = (&bytes[length..], replies + 1);
    }
    replies
}

fn read_job(unique: &[u8], body: &[u8]) {
    for (record, start) in Record::of_ready(unique, body).into_iter().chain(Record::in_body(body)) {
        let copy = record.before(&body[start..]);
        let (again, place) = Record::of_ready(record::new_unique().as_bytes(), &copy).unwrap();
        assert_eq!((&again.id, again.attempts), (&record.id, record.attempts));
        assert_eq!(copy[place..], body[start..]);
        record.backoff.delay(record.attempts.made);
    }
    if let Some(failure) = Failure::parse(body) {
        let copy = failure.body();
        let again = Failure::parse(&copy).unwrap();
        assert_eq!((again.error, again.payload), (failure.error, failure.payload));
    }
}
