//! What an operator sees of the servers.

use std::collections::BTreeMap;
use std::time::Instant;

use super::Gearman;
use super::functions::{self, Part, Tally};
use super::servers::Server;
use crate::Result;
use crate::inventory::{InspectQuery, Inspector, Inventory, QueueReport, ServerReport, Unreadable};
use crate::os::deadline::turn_of;
use crate::queue::JobCounts;

/// The jobs and the workers of each queue, by its name.
type Queues = BTreeMap<Vec<u8>, (JobCounts, u64)>;

impl Inspector for Gearman {
    fn inspect(&self, _: &InspectQuery) -> Result<Inventory> {
        let (mut inventory, mut queues) = (Inventory::default(), Queues::new());
        let (servers, deadline) = (&self.servers.all, Instant::now() + self.servers.timeout);
        for (tried, server) in servers.iter().enumerate() {
            let address = server.address.to_string();
            match self.survey(server, turn_of(deadline, servers.len() - tried), &mut queues) {
                Ok(version) => inventory.servers.push(ServerReport {
                    address,
                    version,
                    eviction_policy: None,
                    max_memory: None,
                }),
                Err(error) => {
                    let name = address.as_bytes();
                    inventory.unreadable.push(Unreadable::new("server", name, name, error)?);
                }
            }
        }
        if inventory.servers.is_empty() {
            return Err(inventory.unreadable.swap_remove(0).error);
        }
        // gearmand never forgets a function.
        queues.retain(|_, (counts, workers)| *workers > 0 || *counts != JobCounts::default());
        let report = |(name, (counts, workers))| QueueReport {
            workers: Some(workers),
            ..QueueReport::of_counts(name, counts)
        };
        inventory.queues = queues.into_iter().map(report).collect();
        Ok(inventory)
    }
}

impl Gearman {
    /// Adds one server's share to `queues`, and gives its version.
    fn survey(&self, server: &Server, deadline: Instant, queues: &mut Queues) -> Result<String> {
        server.settle(deadline);
        let mut connection = server.connection(deadline)?;
        let mut tallies = BTreeMap::<Vec<u8>, Tally>::new();
        functions::list(&mut connection, |row| {
            if let Some((part, queue)) = Part::of(row.function)
                && let Some(name) = functions::queue_of(queue).strip_prefix(self.prefix.as_bytes())
                && !name.is_empty()
            {
                tallies.entry(name.to_vec()).or_default().add(part, row);
            }
        })?;
        connection.send_line(&[b"version"]);
        let version = connection.line()?;
        server.keep(connection);
        for (name, tally) in tallies {
            let (counts, workers) = queues.entry(name).or_default();
            tally.add_to(counts);
            *workers += tally.workers;
        }
        Ok(version.strip_prefix(b"OK ").unwrap_or(&version).escape_ascii().to_string())
    }
}
