//! Paging through the jobs in one state.

use super::{JobState, ListedJob, Queue};
use crate::capability::Capability;
use crate::{Error, Result};

impl Queue {
    /// Visits up to `limit` jobs. Here a cursor is text: the state, and the back end's in hexadecimal.
    pub fn jobs(
        &self,
        state: JobState,
        after: Option<&[u8]>,
        limit: usize,
        visit: &mut dyn FnMut(ListedJob) -> Result<()>,
    ) -> Result<()> {
        let prefix = format!("{}:", state.name());
        let parse = |text: &[u8]| hex::decode(text.strip_prefix(prefix.as_bytes())?).ok();
        let mut after = after.map(|text| parse(text).ok_or_else(bad_cursor)).transpose()?;
        let listing = self.grant(Capability::JobListing, self.raw().clone().job_listing())?;
        let mut left = limit;
        while left > 0 {
            let page = listing.jobs(state, after.as_deref(), left)?;
            if page.is_empty() {
                break;
            }
            for mut job in page {
                let text = format!("{prefix}{}", hex::encode(&job.cursor));
                after = Some(std::mem::replace(&mut job.cursor, text.into_bytes()));
                left = left.saturating_sub(1);
                visit(job)?;
            }
        }
        Ok(())
    }
}

#[cold]
pub fn bad_cursor() -> Error {
    Error::invalid("after", "must be the 'cursor' of a job that was listed in the same state")
}
