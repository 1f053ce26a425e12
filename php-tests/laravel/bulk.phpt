--TEST--
bulk() and Bus::batch() queue all their jobs or none
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Queue\Events\JobQueued;
use Illuminate\Queue\InvalidPayloadException;
use Illuminate\Support\Facades\Bus;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\PlacedJob;

/** With $groups, no two neighbours can go in one pushMany(). */
function jobs(int $count, bool $groups, int $padding = 0): array
{
    $make = fn (int $number) => new PlacedJob(str_pad("$number", $padding), customer: $groups ? $number : null);
    return array_map($make, range(1, $count));
}

onEachBackend('queue batch group', function (string $dsn) {
    $small = ['driver' => 'rsipc', 'backend' => $dsn, 'size' => '256K', 'prefix' => 'small'];
    $app = new App($dsn, ['queue.connections.small' => $small, 'queue.connections.rsipc.block_for' => null]);
    $app->boot();
    App::createBatchesTable();
    $events = new ArrayObject();
    Event::listen(JobQueued::class, fn (JobQueued $event) => $events->append($event));

    foreach ([false, true] as $groups) {
        $events->exchangeArray([]);
        Queue::bulk(jobs(3, $groups));
        assertSame([3, 3], [Queue::size(), count(array_unique(array_column([...$events], 'id')))]);
        assertSame([['1', '2', '3'], 0], [App::drain(), Queue::size()]);

        $broken = [...jobs(3, $groups), new PlacedJob("not UTF-8: \xff")];
        assertThrows(InvalidPayloadException::class, fn () => Queue::bulk($broken));
        $batch = fn () => Bus::batch(jobs(200, $groups, 3000))->onConnection('small')->dispatch();
        assertThrows(RsFullException::class, $batch, 'queue.connections.small.size');
        assertSame([0, 0, 3], [Queue::size(), Queue::connection('small')->size(), count($events)]);
        assertSame(0, DB::table('job_batches')->count());
    }

    assertSame(5, Bus::batch(jobs(5, false))->dispatch()->totalJobs);
    assertSame(5, count(App::drain()));
    Queue::bulk([(new PlacedJob('later'))->delay(600), new PlacedJob('now')]);
    assertSame([['now'], 1, 1], [App::drain(), Queue::delayedSize(), Queue::clear()]);
    foreach (['commit' => ['b', 'a'], 'rollBack' => ['b']] as $end => $expected) {
        DB::beginTransaction();
        Queue::bulk([(new PlacedJob('a'))->afterCommit(), new PlacedJob('b')]);
        DB::$end();
        assertSame($expected, App::drain());
    }

    // It takes many pushes, and is killed when only some are done.
    do {
        Queue::clear();
        $pusher = spawn(function () use ($app) {
            $app->boot();
            Queue::bulk(array_map(static fn (int $number) => new PlacedJob('', customer: $number), range(1, 500)));
            hear();
        });
        eventually(fn () => Queue::pendingSize() > 0, 'the first job');
        $pusher->kill();
    } while (Queue::pendingSize() === 500);
    eventually(function () {
        assertSame([], App::drain(), 'jobs of a pusher that was killed');
        return Queue::size() === 0;
    }, 'the jobs to be removed');

    // A worker that meets the first job early runs it all the same.
    $worker = $app->worker();
    Queue::bulk(jobs(30, true));
    $labels = array_map(fn () => (int) [$worker->line(), $worker->send()][0], range(1, 30));
    sort($labels);
    assertSame(range(1, 30), $labels);
});
echo "ok\n";
?>
--EXPECT--
ok
