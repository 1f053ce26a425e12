//! Sleeping until a bell rings.

use std::rc::Rc;
use std::time::Duration;

use super::arena::Arena;
use super::bell::{Hall, end_bell};
use super::handle::ShmQueue;
use crate::Result;
use crate::backend::shm::segment::{EventCount, WaitKey};
use crate::queue::{JobId, QueueWatch};

/// No bell rings when a worker dies, so a sleeper looks this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

pub enum Interest {
    Job(Rc<ShmQueue>),
    JobInAny(Vec<Rc<ShmQueue>>),
    End(Rc<ShmQueue>, JobId),
}

/// A bell, with the mapping that it is in.
enum Post {
    Job(Rc<Arena>),
    Hall(Rc<Hall>),
    End(Rc<Arena>, usize),
}

impl Post {
    fn bell(&self) -> &EventCount {
        match self {
            Self::Job(arena) => &arena.root.job_bell,
            Self::Hall(hall) => &hall.bell,
            Self::End(arena, number) => &arena.root.end_bells[*number],
        }
    }
}

impl Interest {
    pub fn watch(self) -> Result<Box<dyn QueueWatch>> {
        Ok(Box::new(ShmWatch { listening: self.listen()?, interest: self }))
    }

    /// Finds the bell anew each time, since a queue may have been destroyed.
    fn listen(&self) -> Result<(Post, WaitKey)> {
        let post = match self {
            Self::Job(queue) => Post::Job(queue.current()?),
            Self::JobInAny(queues) => Post::Hall(Hall::of(&queues[0].shm)?),
            Self::End(queue, id) => {
                let arena = queue.current()?;
                let number = end_bell(arena.hash(id));
                Post::End(arena, number)
            }
        };
        let heard = post.bell().prepare_wait();
        if let Self::JobInAny(queues) = self {
            for queue in queues {
                queue.current()?.root.is_heard_in_hall.swap(1);
            }
        }
        Ok((post, heard))
    }
}

struct ShmWatch {
    interest: Interest,
    listening: (Post, WaitKey),
}

impl QueueWatch for ShmWatch {
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let (post, heard) = &self.listening;
        post.bell().wait(*heard, at_most.min(LONGEST_SLEEP));
        self.listening = self.interest.listen()?;
        Ok(())
    }
}
