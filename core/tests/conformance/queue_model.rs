//! A queue with priorities, groups, cancels and pauses, against a model of the rules in `raw.rs`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::Vacant;
use std::rc::Rc;

use fastrand::Rng;
use rsipc_core::ErrorKind;
use rsipc_core::queue::{Answer, Job, JobId, JobState, Queue, Totals};

use crate::namespace::{Namespace, ONCE, failure};
use crate::queues::{ATTEMPTS, HOUR, NOW, id, listed, number_of, open, payload, placed};

suite!([Queues, JobLookup, DeadLetters, Progress, Priorities, Groups, Batches, JobListing, Cancellation, Pausing, QueueStats]:
    follows_the_model_of_order,
);

const JOBS: usize = 80;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Held,
    Waiting,
    Running,
    /// Failed, but still the head of its group.
    Cancelling,
    Failed,
    Done,
}

#[derive(Clone, Copy)]
struct Entry {
    stage: Stage,
    is_delayed: bool,
    priority: i64,
    group: Option<u8>,
    attempts: u32,
    losses: u32,
    /// When it joined its group, its priority's line, or the failed or done jobs.
    since: u64,
}

impl Entry {
    fn state(&self) -> JobState {
        match self.stage {
            Stage::Waiting if !self.is_delayed => JobState::Ready,
            Stage::Waiting | Stage::Held => JobState::Delayed,
            Stage::Running => JobState::Running,
            Stage::Cancelling | Stage::Failed => JobState::Failed,
            Stage::Done => JobState::Done,
        }
    }

    fn is_head(&self) -> bool {
        matches!(self.stage, Stage::Waiting | Stage::Running | Stage::Cancelling)
    }
}

#[derive(Default)]
struct Model {
    jobs: BTreeMap<usize, Entry>,
    /// With whether the delivery still counts.
    deliveries: Vec<(Rc<Job>, bool)>,
    is_paused: bool,
    totals: Totals,
    time: u64,
}

impl Model {
    fn job(&mut self, number: usize) -> &mut Entry {
        self.jobs.get_mut(&number).unwrap()
    }

    fn put(&mut self, number: usize, stage: Stage) {
        self.time += 1;
        self.totals.failures += u64::from(matches!(stage, Stage::Failed | Stage::Cancelling));
        (self.job(number).stage, self.job(number).since) = (stage, self.time);
        self.advance(self.jobs[&number].group);
    }

    /// Gives the group a head if it has none.
    fn advance(&mut self, group: Option<u8>) {
        let members = || self.jobs.iter().filter(|(_, job)| job.group == group);
        let next =
            members().filter(|(_, job)| job.stage == Stage::Held).min_by_key(|it| it.1.since);
        if let Some((&next, _)) = next
            && (group.is_none() || !members().any(|(_, job)| job.is_head()))
        {
            self.put(next, Stage::Waiting);
        }
    }

    /// In the order of a list, where the rules give one.
    fn numbers_in(&self, state: JobState) -> Vec<usize> {
        let mut jobs = Vec::from_iter(self.jobs.iter().filter(|(_, job)| job.state() == state));
        jobs.sort_by_key(|(_, job)| {
            (-job.priority * i64::from(state == JobState::Ready), job.since)
        });
        jobs.into_iter().map(|(&number, _)| number).collect()
    }

    fn push(&mut self, queue: &Queue, numbers: &[usize], random: &mut Rng) {
        let (is_delayed, group) = (random.u8(..12) == 0, random.bool().then(|| random.u8(1..5)));
        let priority = [0, 0, 0, -100, -1, 7, 100][random.usize(..7)];
        // Each name starts with all the shorter ones.
        let name = group.map(|group| vec![0xff; [1, 2, 100, 255][usize::from(group) - 1]]);
        let placement = placed(if is_delayed { HOUR } else { NOW }, priority, name.as_deref());
        let jobs = Vec::from_iter(numbers.iter().map(|&number| (id(number), payload(number))));
        let jobs: Vec<(&JobId, &[u8])> = jobs.iter().map(|(id, bytes)| (id, &bytes[..])).collect();
        if let [(id, payload)] = jobs[..] {
            let is_new = !self.jobs.contains_key(&numbers[0]);
            assert_eq!(queue.push(id, payload, &placement).unwrap(), is_new);
        } else {
            queue.push_many(&jobs, &placement).unwrap();
        }
        let (stage, attempts, losses, since) = (Stage::Held, 0, 0, 0);
        for &number in numbers {
            if let Vacant(slot) = self.jobs.entry(number) {
                slot.insert(Entry { stage, is_delayed, priority, group, attempts, losses, since });
                self.put(number, Stage::Held);
                self.totals.pushed += 1;
            }
        }
    }

    fn pop(&mut self, queue: &Queue) {
        let next = self.numbers_in(JobState::Ready).first().copied().filter(|_| !self.is_paused);
        let job = queue.pop(ONCE, None).unwrap();
        assert_eq!(job.as_ref().map(|job| number_of(job.id())), next);
        let (Some(job), Some(number)) = (job, next) else { return };
        self.job(number).stage = Stage::Running;
        self.job(number).attempts += 1;
        self.totals.started += 1;
        assert_eq!(
            (job.payload(), job.attempts()),
            (&payload(number)[..], self.job(number).attempts)
        );
        self.deliveries.push((job, true));
    }

    fn progress(&self, random: &mut Rng) {
        let (job, counts) = &self.deliveries[random.usize(..self.deliveries.len())];
        let is_mine = *counts && self.jobs[&number_of(job.id())].stage == Stage::Running;
        assert_eq!(failure(job.progress(0.5, None)), (!is_mine).then_some(ErrorKind::Lost));
    }

    fn answer(&mut self, random: &mut Rng) {
        let (job, counts) = self.deliveries.swap_remove(random.usize(..self.deliveries.len()));
        let number = number_of(job.id());
        let entry = self.jobs.get(&number).copied().filter(|_| counts);
        let answer = match random.u8(..8) {
            0 => Answer::Fail { reason: b"no" },
            1 => Answer::Release { delay: NOW },
            2 | 3 => Answer::Retry { delay: NOW, error: b"again", trace: b"here" },
            4 => Answer::Retry { delay: HOUR, error: b"later", trace: b"" },
            // A second loss waits for a time that may pass during the test.
            5 if entry.is_none_or(|it| it.losses == 0) => Answer::Lost { reason: b"gone" },
            _ => Answer::Done { result: b"result" },
        };
        let is_mine = entry.is_some_and(|it| it.stage == Stage::Running);
        assert_eq!(failure(job.answer(answer)), (!is_mine).then_some(ErrorKind::Lost));
        match entry {
            Some(_) if is_mine => self.answered(number, answer),
            Some(Entry { group, .. }) => {
                self.job(number).stage = Stage::Failed;
                self.advance(group);
            }
            None => {}
        }
    }

    fn answered(&mut self, number: usize, answer: Answer) {
        let may_return = self.job(number).attempts < ATTEMPTS;
        match answer {
            Answer::Done { .. } => {
                self.totals.done += 1;
                self.put(number, Stage::Done);
            }
            Answer::Release { .. } => {
                self.job(number).attempts -= 1;
                self.put(number, Stage::Waiting);
            }
            Answer::Retry { delay, .. } if may_return => {
                self.totals.retried += 1;
                self.job(number).is_delayed = delay == HOUR;
                self.put(number, Stage::Waiting);
            }
            Answer::Lost { .. } if may_return => {
                self.totals.retried += 1;
                (self.job(number).stage, self.job(number).losses) = (Stage::Waiting, 1);
            }
            _ => self.put(number, Stage::Failed),
        }
    }

    fn cancel(&mut self, queue: &Queue, number: usize) {
        let stage = self.jobs.get(&number).map(|job| job.stage);
        let is_open = matches!(stage, Some(Stage::Held | Stage::Waiting | Stage::Running));
        assert_eq!(queue.cancel(&id(number)).unwrap(), is_open);
        if stage == Some(Stage::Running) && self.job(number).group.is_some() {
            self.put(number, Stage::Cancelling);
        } else if is_open {
            let deliveries = self.deliveries.iter_mut();
            deliveries.filter(|it| *it.0.id() == id(number)).for_each(|it| it.1 = false);
            self.put(number, Stage::Failed);
        }
    }

    fn requeue(&mut self, queue: &Queue, number: usize) {
        let has_failed = self.jobs.get(&number).is_some_and(|job| job.stage == Stage::Failed);
        assert_eq!(queue.requeue(&id(number)).unwrap(), has_failed);
        if has_failed {
            let job = self.job(number);
            (job.attempts, job.losses, job.is_delayed) = (0, 0, false);
            self.put(number, Stage::Held);
        }
    }

    fn forget(&mut self, queue: &Queue, number: usize) {
        let job = self.jobs.get(&number).copied();
        let job = job.filter(|job| !matches!(job.stage, Stage::Running | Stage::Cancelling));
        assert_eq!(queue.forget(&id(number)).unwrap(), job.is_some());
        if let Some(job) = job {
            self.jobs.remove(&number);
            self.advance(job.group);
        }
    }

    fn clear(&mut self, queue: &Queue) {
        let unfinished = [JobState::Ready, JobState::Delayed, JobState::Running];
        let unfinished: usize = unfinished.map(|state| self.numbers_in(state).len()).iter().sum();
        assert_eq!(queue.clear().unwrap(), unfinished as u64);
        self.deliveries.iter_mut().for_each(|delivery| delivery.1 = false);
        (self.jobs, self.totals) = Default::default();
    }

    fn compare_stats(&self, queue: &Queue) {
        let stats = queue.stats().unwrap();
        let counts = stats.counts;
        assert_eq!(
            [counts.ready, counts.delayed, counts.running, counts.failed],
            [JobState::Ready, JobState::Delayed, JobState::Running, JobState::Failed]
                .map(|state| self.numbers_in(state).len() as u64),
        );
        assert_eq!(counts.oldest_ready_at.is_some(), counts.ready > 0);
        assert_eq!(Totals { wait_time: NOW, run_time: NOW, ..stats.totals }, self.totals);
        assert_eq!(stats.is_paused, self.is_paused);
        assert!(stats.used <= stats.size && (stats.used > 0 || self.jobs.is_empty()));
    }

    fn compare_list(&self, queue: &Queue, state: JobState, page: usize) {
        let jobs = listed(queue, state, page);
        for job in &jobs {
            let (number, status) = (number_of(&job.id), &job.status);
            let entry = self.jobs[&number];
            assert_eq!((status.state, status.attempts), (entry.state(), entry.attempts));
            assert_eq!(
                (job.priority.get().into(), job.group.is_some()),
                (entry.priority, entry.group.is_some())
            );
            assert_eq!(job.payload, (state != JobState::Done).then(|| payload(number)));
            assert_eq!(job.worker.is_some(), state == JobState::Running);
            assert_eq!(job.due_at.is_none(), matches!(state, JobState::Done | JobState::Failed));
            assert_eq!(status.trace.is_some(), status.error.as_deref() == Some(b"again"));
            assert!(job.pushed_at.is_some() && job.keep.is_some_and(|keep| keep > HOUR / 2));
            assert_eq!(job.max_attempts, (state != JobState::Done).then_some(ATTEMPTS));
        }
        let mut found = Vec::from_iter(jobs.iter().map(|job| number_of(&job.id)));
        let mut expected = self.numbers_in(state);
        let held_in = |number: &usize| {
            Some(self.jobs[number]).filter(|it| it.stage == Stage::Held).map(|it| it.group)
        };
        if state == JobState::Delayed {
            assert!(found.is_sorted_by_key(|number| held_in(number).is_some()));
            let (timed, held) = jobs.split_at(found.partition_point(|it| held_in(it).is_none()));
            assert!(
                timed.is_sorted_by_key(|job| job.due_at)
                    && held.iter().all(|it| it.group.is_some())
            );
        }
        if matches!(state, JobState::Delayed | JobState::Running) {
            // Only the order within each group is left to compare.
            let key = |number: &usize| held_in(number).ok_or(*number);
            found.sort_by_key(key);
            expected.sort_by_key(key);
        }
        assert_eq!(found, expected, "{state:?}");
    }
}

pub fn follows_the_model_of_order(namespace: &Namespace) {
    let (queue, mut model, mut random) = (open(namespace), Model::default(), Rng::with_seed(11));
    for step in 1..=5000 {
        let number = random.usize(..JOBS);
        match random.u8(..40) {
            _ if step % 1400 == 0 => model.clear(&queue),
            0..7 => model.push(&queue, &[number], &mut random),
            7 | 8 => model.push(&queue, &[0, 1, 2, 3].map(|it| (number + it) % JOBS), &mut random),
            9..17 => model.pop(&queue),
            17..23 if !model.deliveries.is_empty() => model.answer(&mut random),
            23 | 24 if !model.deliveries.is_empty() => model.progress(&mut random),
            25 | 26 => model.cancel(&queue, number),
            27 => {
                let running = model.deliveries.first().map(|it| number_of(it.0.id()));
                model.cancel(&queue, running.unwrap_or(number))
            }
            28..31 => model.requeue(&queue, number),
            31 => {
                model.is_paused = random.u8(..4) == 0;
                queue.set_paused(model.is_paused).unwrap();
            }
            _ => model.forget(&queue, number),
        }
        model.compare_stats(&queue);
        if step % 7 == 0 {
            model.compare_list(&queue, JobState::ALL[step % 5], [1, 3, 100][random.usize(..3)]);
        }
    }
}
