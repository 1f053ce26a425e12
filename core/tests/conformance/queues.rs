//! What every back end with queues does.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use rsipc_core::name::Name;
use rsipc_core::queue::{
    Answer, Group, Job, JobId, JobState, ListedJob, Placement, Priority, Queue, QueueOptions,
    QueueSpec,
};

use crate::namespace::{Namespace, ONCE, PATIENTLY, together};

suite!([Queues, JobLookup, DeadLetters, Progress, QueueStats, Delays, Revocation, ExactCounts, ExactOrder]:
    follows_a_model,
    orders_delayed_jobs_by_their_time,
    shows_readers_only_whole_jobs,
);
suite!(results [Queues, JobLookup]: gives_each_job_to_one_worker);

pub const NOW: Duration = Duration::ZERO;
pub const HOUR: Duration = Duration::from_secs(3600);
pub const ATTEMPTS: u32 = 3;

pub fn open(namespace: &Namespace) -> Queue {
    open_with(namespace, Some(1 << 20))
}

pub fn open_with(namespace: &Namespace, size: Option<u64>) -> Queue {
    let address = QueueSpec { name: Name::new(b"jobs").unwrap(), size };
    let options = QueueOptions {
        address,
        max_attempts: Some(ATTEMPTS),
        keep: Some(HOUR),
        backoff: Default::default(),
    };
    namespace.backend().queue(options).unwrap()
}

pub fn placed(delay: Duration, priority: i64, group: Option<&[u8]>) -> Placement {
    let group = group.map(|name| Group::new(name).unwrap());
    Placement { delay, priority: Priority::new(priority).unwrap(), group }
}

pub fn page(queue: &Queue, state: JobState, after: Option<&[u8]>, limit: usize) -> Vec<ListedJob> {
    let mut jobs = Vec::new();
    let mut keep = |job| {
        jobs.push(job);
        Ok(())
    };
    queue.jobs(state, after, limit, &mut keep).unwrap();
    jobs
}

/// All jobs in the state, read in pages of this length.
pub fn listed(queue: &Queue, state: JobState, length: usize) -> Vec<ListedJob> {
    let next = |last: &Vec<ListedJob>| Some(page(queue, state, Some(&last.last()?.cursor), length));
    std::iter::successors(Some(page(queue, state, None, length)), next).flatten().collect()
}

/// Of many lengths.
pub fn id(number: usize) -> JobId {
    JobId::new(format!("{number:0width$}", width = number * 7 % 250).as_bytes()).unwrap()
}

pub fn failed_jobs(queue: &Queue, limit: usize) -> Vec<rsipc_core::queue::FailedJob> {
    let mut jobs = Vec::new();
    let mut keep = |job| {
        jobs.push(job);
        Ok(())
    };
    queue.failed(limit, &mut keep).unwrap();
    jobs
}

pub fn number_of(id: &JobId) -> usize {
    str::from_utf8(id.as_bytes()).unwrap().parse().unwrap()
}

pub fn payload(number: usize) -> Vec<u8> {
    (0..number * 13 % 700).map(|place| (place + number) as u8).collect()
}

#[derive(Default)]
struct Model {
    /// With their attempts.
    jobs: BTreeMap<usize, (JobState, u32)>,
    ready: VecDeque<usize>,
    failed: Vec<usize>,
    running: Vec<Rc<Job>>,
}

impl Model {
    fn state(&self, number: usize) -> Option<JobState> {
        self.jobs.get(&number).map(|(state, _)| *state)
    }

    fn count(&self, state: JobState) -> u64 {
        self.jobs.values().filter(|job| job.0 == state).count() as u64
    }

    fn put(&mut self, number: usize, state: JobState, attempts: u32) {
        self.forget(number);
        self.jobs.insert(number, (state, attempts));
        self.ready.extend((state == JobState::Ready).then_some(number));
        self.failed.extend((state == JobState::Failed).then_some(number));
    }

    fn forget(&mut self, number: usize) {
        self.jobs.remove(&number);
        self.ready.retain(|&other| other != number);
        self.failed.retain(|&other| other != number);
    }

    fn pop(&mut self, queue: &Queue) {
        let job = queue.pop(ONCE, None).unwrap();
        assert_eq!(job.as_ref().map(|job| number_of(job.id())), self.ready.front().copied());
        let Some(job) = job else { return };
        let number = number_of(job.id());
        assert_eq!(job.payload(), payload(number));
        assert_eq!(job.attempts(), self.jobs[&number].1 + 1);
        self.put(number, JobState::Running, job.attempts());
        self.running.push(job);
    }

    fn answer(&mut self, random: &mut fastrand::Rng) {
        let job = self.running.swap_remove(random.usize(..self.running.len()));
        let (attempts, text) = (job.attempts(), &payload(random.usize(..100))[..]);
        let retried = if attempts < ATTEMPTS { JobState::Ready } else { JobState::Failed };
        let (answer, state, attempts) = match random.u8(..5) {
            0 => (Answer::Done { result: text }, JobState::Done, attempts),
            1 => (Answer::Fail { reason: text }, JobState::Failed, attempts),
            2 => (Answer::Release { delay: NOW }, JobState::Ready, attempts - 1),
            3 => (Answer::Release { delay: HOUR }, JobState::Delayed, attempts - 1),
            _ => (Answer::Retry { delay: NOW, error: text, trace: b"" }, retried, attempts),
        };
        job.progress(0.5, Some(text)).unwrap();
        job.answer(answer).unwrap();
        self.put(number_of(job.id()), state, attempts);
    }

    fn compare(&self, queue: &Queue, number: usize) {
        let status = queue.status(&id(number)).unwrap();
        assert_eq!(status.map(|it| (it.state, it.attempts)).as_ref(), self.jobs.get(&number));
        let counts = queue.counts().unwrap();
        assert_eq!(
            [counts.ready, counts.delayed, counts.running, counts.failed],
            [JobState::Ready, JobState::Delayed, JobState::Running, JobState::Failed]
                .map(|it| self.count(it)),
        );
        let failed = failed_jobs(queue, 5);
        assert!(
            failed.iter().map(|job| number_of(&job.id)).eq(self.failed.iter().copied().take(5))
        );
    }
}

pub fn follows_a_model(namespace: &Namespace) {
    let (queue, mut model) = (open(namespace), Model::default());
    let mut random = fastrand::Rng::with_seed(5);
    for step in 1..=6000 {
        let number = random.usize(..300);
        let (id, state) = (id(number), model.state(number));
        match random.u8(..12) {
            _ if step % 2500 == 0 => {
                let unfinished = [JobState::Ready, JobState::Delayed, JobState::Running];
                let unfinished: u64 = unfinished.map(|state| model.count(state)).iter().sum();
                assert_eq!(queue.clear().unwrap(), unfinished);
                model = Model::default();
            }
            choice @ 0..5 => {
                let (delay, pushed) =
                    if choice == 0 { (HOUR, JobState::Delayed) } else { (NOW, JobState::Ready) };
                queue.push(&id, &payload(number), &Placement::after(delay)).unwrap();
                if state.is_none() {
                    model.put(number, pushed, 0);
                }
            }
            5 | 6 => model.pop(&queue),
            7 | 8 if !model.running.is_empty() => model.answer(&mut random),
            9 => {
                assert_eq!(queue.requeue(&id).unwrap(), state == Some(JobState::Failed));
                if state == Some(JobState::Failed) {
                    model.put(number, JobState::Ready, 0);
                }
            }
            _ => {
                let may_go = state.is_some_and(|state| state != JobState::Running);
                assert_eq!(queue.forget(&id).unwrap(), may_go);
                if may_go {
                    model.forget(number);
                }
            }
        }
        model.compare(&queue, number);
    }
}

pub fn gives_each_job_to_one_worker(namespace: &Namespace) {
    const EACH: usize = 200;
    let taken = together(8, |thread| {
        let queue = open_with(namespace, None);
        let take = |_| {
            let job = queue.pop(PATIENTLY, None).unwrap().unwrap();
            job.answer(Answer::Done { result: job.payload() }).unwrap();
            number_of(job.id())
        };
        if thread >= 4 {
            return (0..EACH).map(take).collect();
        }
        let numbers = thread * EACH..(thread + 1) * EACH;
        numbers.clone().for_each(|number| {
            assert!(queue.push(&id(number), &payload(number), &Placement::default()).unwrap())
        });
        for number in numbers {
            assert_eq!(queue.await_result(&id(number), PATIENTLY).unwrap(), payload(number));
        }
        Vec::new()
    });
    let mut taken = taken.concat();
    taken.sort();
    assert!(taken.into_iter().eq(0..4 * EACH));
}

pub fn orders_delayed_jobs_by_their_time(namespace: &Namespace) {
    let (queue, mut random) = (open(namespace), fastrand::Rng::with_seed(7));
    let start = std::time::Instant::now();
    // The job's time is somewhere between the two, and Redis counts in microseconds.
    let push = |number| {
        let (before, delay) = (start.elapsed(), Duration::from_millis(random.u64(1..300)));
        queue.push(&id(number), b"", &Placement::after(delay)).unwrap();
        (before + delay, start.elapsed() + delay + Duration::from_micros(2))
    };
    let due: Vec<_> = (0..1500).map(push).collect();
    let mut reached = Duration::ZERO;
    for left in (0..due.len() as u64).rev() {
        let job = queue.pop(PATIENTLY, None).unwrap().unwrap();
        let (earliest, latest) = due[number_of(job.id())];
        assert!(earliest <= start.elapsed(), "a job came early");
        assert!(reached <= latest, "a job came after one that was due later");
        reached = reached.max(earliest);
        job.answer(Answer::Done { result: b"" }).unwrap();
        let counts = queue.counts().unwrap();
        assert_eq!(counts.ready + counts.delayed, left);
    }
}

pub fn shows_readers_only_whole_jobs(namespace: &Namespace) {
    together(3, |thread| {
        let queue = open(namespace);
        for round in 0..1500 {
            let number = round % 20;
            if thread == 0 {
                queue.forget(&id(number)).unwrap();
                queue.push(&id(number), &payload(number), &Placement::default()).unwrap();
                let job = queue.pop(ONCE, None).unwrap().unwrap();
                job.answer(Answer::Fail { reason: &payload(number + 1) }).unwrap();
                continue;
            }
            for job in failed_jobs(&queue, 100) {
                assert_eq!(job.payload, payload(number_of(&job.id)));
                assert_eq!(job.error, Some(payload(number_of(&job.id) + 1)));
            }
        }
    });
}
