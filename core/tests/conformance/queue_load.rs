//! Groups, batches, lists and limits while several workers run.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use rsipc_core::ErrorKind;
use rsipc_core::queue::{Answer, JobId, JobState, Placement, Queue};

use crate::namespace::{Namespace, ONCE, PATIENTLY, failure, together};
use crate::queues::{HOUR, NOW, id, listed, number_of, open, open_with, placed};

suite!([Queues, JobLookup, Progress, Priorities, Groups, Batches, JobListing, Cancellation, QueueStats]:
    runs_each_group_one_at_a_time_and_in_order,
    moves_a_group_on_when_a_cancelled_jobs_ttl_ends,
    shows_a_batch_whole_or_not_at_all,
    pages_show_each_unchanged_job_once,
    refuses_pushes_rather_than_forget,
    sums_waiting_and_run_time,
);

const DONE: Answer = Answer::Done { result: b"" };

fn push_many(
    queue: &Queue,
    numbers: impl Iterator<Item = usize>,
    at: &Placement,
) -> rsipc_core::Result<()> {
    let ids = Vec::from_iter(numbers.map(id));
    queue.push_many(&Vec::from_iter(ids.iter().map(|id| (id, &b"payload"[..]))), at)
}

pub fn runs_each_group_one_at_a_time_and_in_order(namespace: &Namespace) {
    const GROUPS: usize = 5;
    const JOBS: usize = 400;
    let queue = open(namespace);
    queue.push(&JobId::random(), b"", &placed(HOUR, 100, Some(b"stuck"))).unwrap();
    queue.push(&JobId::random(), b"", &placed(NOW, 100, Some(b"stuck"))).unwrap();
    // For each group: its next job, and whether one is running.
    let groups: [_; GROUPS] = std::array::from_fn(|group| Mutex::new((group, false)));
    let left = AtomicUsize::new(JOBS);
    together(5, |thread| {
        let (queue, mut random) = (open(namespace), fastrand::Rng::with_seed(thread as u64));
        for number in (0..JOBS).filter(|_| thread == 0) {
            let at = placed(NOW, random.i64(-2..=2), Some(&[(number % GROUPS) as u8]));
            queue.push(&id(number), b"", &at).unwrap();
        }
        let patience = std::time::Instant::now() + PATIENTLY.unwrap();
        while left.load(SeqCst) > 0 && std::time::Instant::now() < patience {
            let Some(job) = queue.pop(Some(Duration::from_millis(20)), None).unwrap() else {
                continue;
            };
            let (number, first_try) = (number_of(job.id()), job.attempts() == 1);
            let state = &groups[number % GROUPS];
            let before = std::mem::replace(&mut *state.lock().unwrap(), (number, true));
            assert_eq!(before, (number, false));
            let answer = match random.u8(..8) {
                0 if first_try => {
                    Answer::Retry { delay: Duration::from_millis(2), error: b"", trace: b"" }
                }
                1 if first_try => Answer::Lost { reason: b"" },
                2 => Answer::Release { delay: NOW },
                3 => {
                    assert!(queue.cancel(job.id()).unwrap());
                    assert_eq!(failure(job.progress(0.5, None)), Some(ErrorKind::Lost));
                    DONE
                }
                _ => DONE,
            };
            std::thread::yield_now();
            let has_ended = matches!(answer, Answer::Done { .. });
            let next = number + GROUPS * usize::from(has_ended);
            assert_eq!(
                std::mem::replace(&mut *state.lock().unwrap(), (next, false)),
                (number, true)
            );
            let was_open = job.is_open();
            assert_eq!(job.answer(answer).is_ok(), was_open);
            left.fetch_sub(has_ended.into(), SeqCst);
        }
    });
    assert_eq!((left.into_inner(), queue.counts().unwrap().delayed), (0, 2));
}

pub fn moves_a_group_on_when_a_cancelled_jobs_ttl_ends(namespace: &Namespace) {
    const TTL: Duration = Duration::from_millis(300);
    let queue = open(namespace);
    push_many(&queue, 0..2, &placed(NOW, 0, Some(b"group"))).unwrap();
    let start = std::time::Instant::now();
    let _hung = queue.pop(ONCE, Some(TTL)).unwrap().unwrap();
    assert!(queue.cancel(&id(0)).unwrap());
    assert_eq!(*queue.pop(PATIENTLY, None).unwrap().unwrap().id(), id(1));
    assert!(start.elapsed() >= TTL);
    assert_eq!(queue.status(&id(0)).unwrap().unwrap().error.unwrap(), b"cancelled");
    assert!(queue.forget(&id(0)).unwrap());
}

pub fn shows_a_batch_whole_or_not_at_all(namespace: &Namespace) {
    const EACH: usize = 1100;
    const BATCHES: usize = 6;
    together(3, |thread| {
        let queue = open_with(namespace, None);
        for batch in (0..BATCHES).filter(|batch| batch % 2 == thread) {
            push_many(&queue, batch * EACH..(batch + 1) * EACH, &Placement::default()).unwrap();
        }
        let (mut ready, patience) = (0, std::time::Instant::now() + PATIENTLY.unwrap());
        while ready < BATCHES * EACH && std::time::Instant::now() < patience {
            ready = queue.counts().unwrap().ready as usize;
            assert_eq!(ready % EACH, 0);
            std::thread::yield_now();
        }
    });
    let jobs = listed(&open_with(namespace, None), JobState::Ready, 1000);
    assert_eq!(jobs.len(), BATCHES * EACH);
    for batch in jobs.chunks(EACH) {
        let first = number_of(&batch[0].id);
        assert!(batch.iter().map(|job| number_of(&job.id)).eq(first..first + EACH));
    }
}

pub fn pages_show_each_unchanged_job_once(namespace: &Namespace) {
    const STILL: usize = 60;
    let queue = open(namespace);
    // Jobs 0..60 run, 60..120 are ready below the workers' own, 120..180 wait for a time or a group.
    push_many(&queue, 0..STILL, &Placement::default()).unwrap();
    let running = Vec::from_iter((0..STILL).map(|_| queue.pop(ONCE, None).unwrap().unwrap()));
    for number in STILL..2 * STILL {
        queue.push(&id(number), b"", &placed(NOW, -(number as i64 % 3), None)).unwrap();
        let group = Some([number as u8 % 4]).filter(|group| group[0] > 0);
        queue
            .push(&id(number + STILL), b"", &placed(HOUR, 0, group.as_ref().map(|it| &it[..])))
            .unwrap();
    }
    let is_over = AtomicBool::new(false);
    let churn = |first: usize| {
        let queue = open(namespace);
        for number in (first..first + 20).cycle().take_while(|_| !is_over.load(SeqCst)) {
            queue.forget(&id(number)).unwrap();
            let is_due = number % 2 == 0;
            let is_new =
                queue.push(&id(number), b"", &placed(if is_due { NOW } else { HOUR }, 5, None));
            if is_new.unwrap() && is_due {
                queue.pop(ONCE, None).unwrap().unwrap().answer(DONE).unwrap();
            }
        }
    };
    let page_through = || {
        let states =
            [JobState::Running, JobState::Ready, JobState::Delayed].into_iter().enumerate();
        let pages = states.cycle().take(9).map(|(place, state)| {
            let (mut numbers, mut after) = (Vec::new(), None);
            while let Some(job) = crate::queues::page(&queue, state, after.as_deref(), 1).pop() {
                running[numbers.len() * 7 % STILL].progress(0.5, None).unwrap();
                numbers.push(number_of(&job.id));
                after = Some(job.cursor);
            }
            numbers.retain(|&number| number < 3 * STILL);
            (place, numbers)
        });
        Vec::from_iter(pages)
    };
    let pages = std::thread::scope(|scope| {
        for first in [1000, 2000] {
            scope.spawn(move || churn(first));
        }
        let pages = std::panic::catch_unwind(std::panic::AssertUnwindSafe(page_through));
        is_over.store(true, SeqCst);
        pages.unwrap()
    });
    for (place, mut numbers) in pages {
        numbers.sort();
        assert_eq!(numbers, Vec::from_iter(place * STILL..(place + 1) * STILL));
    }
}

pub fn refuses_pushes_rather_than_forget(namespace: &Namespace) {
    const SIZE: u64 = 256 << 10;
    let (queue, plain, result) =
        (open_with(namespace, Some(SIZE)), Placement::default(), [7; 5000]);
    assert_eq!(failure(push_many(&queue, 0..5000, &plain)), Some(ErrorKind::Full));
    assert_eq!((queue.counts().unwrap().ready, queue.status(&id(0)).unwrap()), (0, None));

    let fits = |&number: &usize| queue.push(&id(number), &[1; 2000], &plain).is_ok();
    let room = (0..1000).take_while(fits).count();
    assert!((40..=SIZE as usize / 2000).contains(&room), "{room} jobs");
    let stats = queue.stats().unwrap();
    assert!(stats.limit == Some(SIZE) && (SIZE / 2..=SIZE).contains(&stats.used), "{stats:?}");
    while let Some(job) = queue.pop(ONCE, None).unwrap() {
        job.answer(Answer::Done { result: &result }).unwrap();
    }
    assert_eq!(failure(queue.push(&id(room), b"", &plain)), Some(ErrorKind::Full));
    for id in (0..room).map(id) {
        assert!(!queue.push(&id, b"", &plain).unwrap());
        assert_eq!(queue.await_result(&id, ONCE).unwrap(), result);
        assert!(queue.forget(&id).unwrap());
    }
    assert!((0..room * 3 / 4).all(|number| fits(&number)), "the room came back");
}

pub fn sums_waiting_and_run_time(namespace: &Namespace) {
    const NAP: Duration = Duration::from_millis(30);
    let (queue, start) = (open(namespace), std::time::Instant::now());
    push_many(&queue, 0..2, &Placement::default()).unwrap();
    std::thread::sleep(NAP);
    let jobs = [(); 2].map(|()| queue.pop(ONCE, None).unwrap().unwrap());
    let workers = listed(&queue, JobState::Running, 10).into_iter().map(|job| job.worker.unwrap());
    assert_eq!(
        HashSet::from_iter(workers),
        HashSet::from([rsipc_core::queue::worker_name().to_vec()])
    );
    std::thread::sleep(NAP);
    jobs.iter().for_each(|job| job.answer(DONE).unwrap());
    let totals = queue.stats().unwrap().totals;
    // A back end may keep coarser times than the test.
    assert!(totals.wait_time > NAP && totals.run_time > NAP, "{totals:?}");
    assert!(totals.wait_time + totals.run_time < (start.elapsed() + NAP) * 2, "{totals:?}");
}
