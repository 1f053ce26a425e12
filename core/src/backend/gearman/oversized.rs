//! Another program's job that is larger than any payload. It can neither run nor be listed as failed,
//! and would stop each worker that is given it. So it moves to a function that no worker serves.

use super::connection::Connection;
use super::functions::Part;
use super::queue::GearmanQueue;
use super::record;
use super::servers::Server;
use super::wire::{self, Assignment, Request};
use crate::name::Quoted;
use crate::runtime::host::host;
use crate::{Result, value};

impl GearmanQueue {
    /// `holder` has `unread` more bytes of the job's data to read. They go straight to a second connection.
    pub fn set_aside(
        &self,
        server: &Server,
        holder: &mut Connection,
        job: &Assignment,
        unread: usize,
    ) -> Result<()> {
        holder.renew_deadline();
        let mut copier = server.connection(holder.deadline())?;
        let (function, unique) = (self.functions.name(Part::Large), record::new_unique());
        let (mut start, arguments) = (Vec::new(), [function, unique.as_bytes(), &job.data]);
        wire::write_start(&mut start, Request::SubmitNormal, &arguments, unread);
        copier.send_piece(&start)?;
        holder.pass_on(unread, |piece| copier.send_piece(piece))?;
        copier.created()?;
        server.keep(copier);

        let (size, most, function) = (job.data.len() + unread, value::MAX_SIZE, Quoted(function));
        let problem = format!("has {size} bytes, and the limit is {most}");
        holder.renew_deadline();
        holder.send(Request::WorkWarning, &[&job.handle, format!("The job {problem}").as_bytes()]);
        holder.send(Request::WorkFail, &[&job.handle]);
        let name = Quoted(if job.unique.is_empty() { &job.handle } else { &job.unique });
        host()
            .log(&format!("the job {name} {problem}. It waits in the Gearman function {function}"));
        holder.flush()
    }
}
