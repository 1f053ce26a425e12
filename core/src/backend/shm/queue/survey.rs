//! Every queue of a namespace, for operators. It upgrades nothing.

use super::file::QueueFile;
use super::handle::{FORMAT, SUFFIX};
use super::wake::{EVENT_FILE, EVENT_FORMAT};
use super::writer::{LatchWait, QueueWriter};
use super::{reap, report, version_1};
use crate::Result;
use crate::backend::shm::segment::Segment;
use crate::backend::shm::storage::{Limit, WriteError, WriteResult};
use crate::backend::shm::survey::Survey;
use crate::inventory::QueueReport;
use crate::os::clock::Moment;
use crate::queue::QueueStats;

pub fn inspect(survey: &mut Survey) -> Result<Vec<QueueReport>> {
    let shm = survey.shm;
    let open = || Segment::open_existing(&shm.dir, EVENT_FILE.as_ref(), &EVENT_FORMAT).map(drop);
    survey.shared_file(EVENT_FILE, open)?;
    let complete = |report: QueueReport| QueueReport {
        workers: shm.roster.count(&report.name),
        is_durable: Some(false),
        ..report
    };
    Ok(survey.each(SUFFIX, &FORMAT, as_found)?.into_iter().flatten().map(complete).collect())
}

/// `None` when the queue was destroyed meanwhile.
fn as_found(name: Vec<u8>, mut segment: Segment) -> Result<Option<QueueReport>> {
    loop {
        if segment.is_version_1() {
            return Ok(Some(QueueReport::of_counts(name, version_1::counts(&segment)?)));
        }
        let file = QueueFile::over(segment)?;
        let (old, limit) = (&file.heap.segment, file.heap.last_limit());
        match stats(&file, limit) {
            Ok(stats) => {
                let capacity = file.heap.shared_capacity(limit).max(1);
                let fill = stats.limit.map(|_| stats.used as f64 / capacity as f64);
                return Ok(Some(QueueReport { fill, ..QueueReport::of_stats(name, stats) }));
            }
            Err(WriteError::Failed(error)) => return Err(error),
            Err(_) if old.is_unchanged() => return Err(file.damaged()),
            Err(_) => match Segment::open_as_found(old.dir(), old.file(), &FORMAT)? {
                Some(found) => segment = found,
                None => return Ok(None),
            },
        }
    }
}

/// Forgetting the jobs that are no longer kept can take long, so it is done only where they would make
/// the queue look nearly full.
fn stats(file: &QueueFile, limit: Limit) -> WriteResult<QueueStats> {
    let mut writer = QueueWriter::new(file, Limit(0), Moment::now(), LatchWait::Short);
    reap::reap_if_possible(&mut writer)?;
    let mut stats = report::stats_as_they_are(file)?;
    if stats.used > limit.capacity() / 4 * 3 {
        stats = report::stats(&mut writer)?;
    }
    Ok(QueueStats { limit: (limit.0 > 0).then_some(limit.0), ..stats })
}
