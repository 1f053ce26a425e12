//! One case for each capability of a queue that a broker can have, which asks for no other.

use std::rc::Rc;
use std::time::{Duration, Instant};

use rsipc_core::ErrorKind;
use rsipc_core::name::Name;
use rsipc_core::queue::{Answer, Job, JobId, Placement, Queue, QueueOptions, QueueSpec};

use crate::namespace::{Namespace, ONCE, PATIENTLY, failure, together};
use crate::queues::{ATTEMPTS, HOUR, NOW, failed_jobs, placed};

suite!(delivery [Queues]: gives_each_message_to_one_worker, returns_a_dropped_job);
suite!(dead_letters [Queues, DeadLetters]: counts_attempts_until_the_job_fails);
suite!(delays [Queues, Delays]: gives_no_job_early);
suite!(ttl [Queues, JobTtl]: takes_a_job_from_a_worker_that_hangs);
suite!(priorities [Queues, Priorities]: gives_the_higher_priority_first);
suite!(several [Queues, SeveralQueues]: prefers_the_first_queue_and_wakes_for_any);
suite!(clearing [Queues, Clearing, Delays, DeadLetters]: clears_jobs_in_each_state);
suite!(ids [Queues, JobLookup]: lets_one_of_many_pushes_have_an_id);

const DONE: Answer = Answer::Done { result: b"" };
const MOMENT: Duration = Duration::from_millis(200);

fn open(namespace: &Namespace, name: &str) -> Queue {
    let options = QueueOptions {
        address: QueueSpec { name: Name::new(name.as_bytes()).unwrap(), size: None },
        max_attempts: Some(ATTEMPTS),
        keep: Some(HOUR),
        backoff: Default::default(),
    };
    namespace.backend().queue(options).unwrap()
}

fn push(queue: &Queue, payload: &[u8], placement: Placement) -> JobId {
    let id = JobId::random();
    assert!(queue.push(&id, payload, &placement).unwrap());
    id
}

fn pop(queue: &Queue) -> Rc<Job> {
    queue.pop(PATIENTLY, None).unwrap().unwrap()
}

fn finish(job: Rc<Job>) -> Vec<u8> {
    job.answer(DONE).unwrap();
    job.payload().to_vec()
}

fn is_empty(queue: &Queue) -> bool {
    queue.pop(ONCE, None).unwrap().is_none()
}

fn gives_each_message_to_one_worker(namespace: &Namespace) {
    const EACH: u8 = 30;
    let taken = together(6, |thread| {
        let queue = open(namespace, "jobs");
        if thread >= 3 {
            return (0..EACH).flat_map(|_| finish(pop(&queue))).collect();
        }
        for number in 0..EACH {
            push(&queue, &[thread as u8 * EACH + number], Placement::default());
        }
        Vec::new()
    });
    let mut taken = taken.concat();
    taken.sort();
    assert!(taken.into_iter().eq(0..3 * EACH));
    assert!(is_empty(&open(namespace, "jobs")));
}

fn returns_a_dropped_job(namespace: &Namespace) {
    let queue = open(namespace, "jobs");
    let id = push(&queue, b"\0\xff", Placement::default());
    drop(pop(&queue));
    let job = pop(&queue);
    assert_eq!((job.id(), job.attempts(), job.payload()), (&id, 2, &b"\0\xff"[..]));
}

fn counts_attempts_until_the_job_fails(namespace: &Namespace) {
    let queue = open(namespace, "jobs");
    let id = push(&queue, b"payload", Placement::default());
    for attempt in 1..=ATTEMPTS {
        pop(&queue).answer(Answer::Release { delay: NOW }).unwrap();
        let job = pop(&queue);
        assert_eq!(job.attempts(), attempt);
        job.answer(Answer::Retry { delay: NOW, error: &[b'0' + attempt as u8], trace: b"" })
            .unwrap();
    }
    assert!(is_empty(&queue));
    let [failed] = &failed_jobs(&queue, 5)[..] else { panic!("one job has failed") };
    assert_eq!((&failed.id, &*failed.payload), (&id, &b"payload"[..]));
    assert_eq!(failed.error.as_deref(), Some(&b"3"[..]));
    assert_eq!([queue.requeue(&id).unwrap(), queue.requeue(&id).unwrap()], [true, false]);
    assert_eq!(pop(&queue).attempts(), 1);
}

fn gives_no_job_early(namespace: &Namespace) {
    let queue = open(namespace, "jobs");
    push(&queue, b"far", Placement::after(HOUR));
    let start = Instant::now();
    push(&queue, b"near", Placement::after(MOMENT));
    let job = pop(&queue);
    assert!(start.elapsed() >= MOMENT);
    let start = Instant::now();
    job.answer(Answer::Release { delay: MOMENT }).unwrap();
    assert_eq!(finish(pop(&queue)), b"near");
    assert!(start.elapsed() >= MOMENT && is_empty(&queue));
}

fn takes_a_job_from_a_worker_that_hangs(namespace: &Namespace) {
    let queue = open(namespace, "jobs");
    push(&queue, b"slow", Placement::default());
    let start = Instant::now();
    let stalled = queue.pop(PATIENTLY, Some(MOMENT)).unwrap().unwrap();
    together(1, |_| {
        let job = pop(&open(namespace, "jobs"));
        assert!(job.attempts() == 2 && start.elapsed() >= MOMENT);
        finish(job);
    });
    assert_eq!(failure(stalled.answer(DONE)), Some(ErrorKind::Lost));
}

fn gives_the_higher_priority_first(namespace: &Namespace) {
    let queue = open(namespace, "jobs");
    for (payload, priority) in [(b"c", 0), (b"e", -1), (b"a", 1), (b"d", 0), (b"b", 1)] {
        push(&queue, payload, placed(NOW, priority, None));
    }
    assert_eq!(Vec::from_iter((0..5).flat_map(|_| finish(pop(&queue)))), b"abcde");
}

fn prefers_the_first_queue_and_wakes_for_any(namespace: &Namespace) {
    let take = || {
        let queues = [&open(namespace, "high"), &open(namespace, "low")];
        let (position, job) = Queue::pop_any(&queues, PATIENTLY, None).unwrap().unwrap();
        (position, finish(job))
    };
    let push_to = |name| push(&open(namespace, name), name.as_bytes(), Placement::default());
    _ = ["low", "high"].map(push_to);
    assert_eq!([take(), take()], [(0, b"high".to_vec()), (1, b"low".to_vec())]);
    together(2, |thread| match thread {
        0 => assert_eq!(take().0, 1),
        _ => _ = push_to("low"),
    });
}

fn clears_jobs_in_each_state(namespace: &Namespace) {
    let queue = open(namespace, "jobs");
    for delay in [NOW, NOW, HOUR] {
        push(&queue, b"old", Placement::after(delay));
    }
    pop(&queue).answer(Answer::Fail { reason: b"no" }).unwrap();
    assert_eq!(queue.clear().unwrap(), 2);
    let counts = queue.counts().unwrap();
    assert_eq!([counts.ready, counts.delayed, counts.failed], [0; 3]);
    push(&queue, b"new", Placement::default());
    assert_eq!(finish(pop(&queue)), b"new");
}

/// The worker races the pushes too.
fn lets_one_of_many_pushes_have_an_id(namespace: &Namespace) {
    const IDS: u8 = 40;
    let id = |number: u8| JobId::new(&[number]).unwrap();
    let outcomes = together(5, |thread| {
        let (queue, mine) = (open(namespace, "jobs"), |number| vec![number, thread as u8]);
        if thread == 0 {
            return Vec::from_iter((0..IDS).map(|_| finish(pop(&queue))));
        }
        let wins =
            |&number: &u8| queue.add(&id(number), &mine(number), &Placement::default()).unwrap();
        (0..IDS).filter(wins).map(mine).collect()
    });
    let (mut ran, mut won) = (outcomes[0].clone(), outcomes[1..].concat());
    ran.sort();
    won.sort();
    assert_eq!(ran, won);
    assert!(is_empty(&open(namespace, "jobs")));
}
