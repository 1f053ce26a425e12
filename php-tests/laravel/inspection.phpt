--TEST--
A connection counts and lists the jobs of its queues, and a popped job stays reserved
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Queue\Events\JobQueued;
use Illuminate\Queue\Jobs\InspectedJob;
use Illuminate\Queue\WorkerOptions;
use Illuminate\Support\Carbon;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;

onEachBackend('queue list', function (string $dsn) {
    $other = ['driver' => 'rsipc', 'backend' => $dsn, 'prefix' => 'blog'];
    $app = new App($dsn, ['queue.connections.other' => $other, 'queue.connections.rsipc.block_for' => null]);
    $app->boot();
    $named = new ArrayObject();
    Event::listen(JobQueued::class, fn (JobQueued $event) => $named->append($event->queue ?? null));

    TalkingJob::dispatch('taken');
    TalkingJob::dispatch('later')->onQueue('mail')->delay(600);
    if (property_exists(JobQueued::class, 'queue')) {
        assertSame([null, 'mail'], [...$named]);
    }
    Queue::bulk(array_map(fn (int $number) => new TalkingJob("$number"), range(1, 502)), queue: '7');
    TalkingJob::dispatch('waiting');
    TalkingJob::dispatch('foreign')->onConnection('other');
    Queue::pop();
    gc_collect_cycles();

    $totals = [Queue::totalPendingSize(), Queue::totalDelayedSize(), Queue::totalReservedSize(), Queue::totalSize()];
    assertSame([503, 1, 1, 505], $totals);
    if (!class_exists(InspectedJob::class)) {
        assertThrows(BadMethodCallException::class, fn () => Queue::pendingJobs(), 'Laravel 13');
    } else {
        $describe = fn (InspectedJob $job) => [$job->queue, unserialize($job->payload['data']['command'])->label];
        assertSame([['default', 'waiting']], Queue::pendingJobs()->map($describe)->all());
        assertSame([['mail', 'later']], Queue::delayedJobs('mail')->map($describe)->all());
        assertSame([['mail', 'later']], Queue::allDelayedJobs()->map($describe)->all());
        assertSame([['default', 'taken']], Queue::allReservedJobs()->map($describe)->all());
        assertSame([1, TalkingJob::class], [Queue::reservedJobs()[0]->attempts, Queue::reservedJobs()[0]->name]);
        assertSame(range(1, 502), array_map(intval(...), Queue::pendingJobs('7')->map($describe)->pluck(1)->all()));
        assertSame([503, 0], [Queue::allPendingJobs()->count(), Queue::pendingJobs('none')->count()]);
    }

    // A worker does not keep for ever what nothing can answer any more.
    $work = fn () => app('queue.worker')->daemon('rsipc', 'none', new WorkerOptions(sleep: 0, stopWhenEmpty: true));
    $work();
    assertSame(1, Queue::reservedSize());
    Carbon::setTestNow(Carbon::now()->addMinutes(2));
    $work();
    Carbon::setTestNow();
    eventually(fn () => Queue::reservedSize() === 0, 'the dropped job to return');
    assertSame(2, Queue::size());
});
echo "ok\n";
?>
--EXPECT--
ok
