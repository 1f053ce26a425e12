--TEST--
A unique job's lock goes with a dispatch that throws or is killed, and stays with one that queues
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Database\QueryException;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\Bus;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\UniqueJob;

function send(string $connection = 'rsipc'): void
{
    UniqueJob::dispatch('a')->onConnection($connection);
}

/** On Redis, a dead dispatcher counts as alive for a lease. */
function assertLockIsFree(): void
{
    eventually(function () {
        send();
        return Queue::size() > 0;
    }, 'a dispatch to queue its job');
    send();
    assertSame(1, Queue::size());
    Queue::pop()->fail();
}

onEachBackend('queue detached', function (string $dsn) {
    $app = new App($dsn, [
        'queue.connections.wrong' => ['driver' => 'rsipc', 'size' => 'big'],
        'queue.connections.database' => ['driver' => 'database', 'table' => 'jobs', 'queue' => 'default'],
    ]);
    $app->boot();

    // The database driver has no table yet.
    foreach (['unknown', 'wrong', 'database'] as $connection) {
        $class = $connection === 'database' ? QueryException::class : InvalidArgumentException::class;
        assertThrows($class, fn () => send($connection));
        assertLockIsFree();
    }

    $dispatcher = spawn(function () use ($app) {
        $app->boot();
        Queue::createPayloadUsing(static fn () => [say('locked'), hear()]);
        UniqueJob::dispatch('a');
    })->expect('locked');
    send();
    assertSame(0, Queue::size(), 'beside a dispatch that is under way');
    $dispatcher->kill();
    assertLockIsFree();

    $schedule = fn (string $connection) => spawn(
        function () use ($app, $connection) {
            $app->boot();
            config(['app.task' => 'unique job', 'app.connection' => $connection]);
            Queue::createPayloadUsing(static fn () => [say('locked'), hear()]);
            Artisan::call('schedule:run');
        },
    );
    $schedule('unknown')->result();
    assertLockIsFree();
    $schedule('rsipc')->expect('locked')->kill();
    assertLockIsFree();
    $schedule('rsipc')->expect('locked')->send()->result();
    send();
    assertSame(1, Queue::size(), 'after the scheduler has queued it');
    Queue::pop()->fail();

    // Whatever does queue the job keeps the lock, past the end of its process.
    DB::statement('create table jobs (id, queue, payload, attempts, reserved_at, available_at, created_at)');
    foreach (['database', 'database, silently', 'fake queue', 'fake bus', 'rsipc, silently', 'rsipc'] as $way) {
        spawn(function () use ($app, $way) {
            $app->boot();
            match ($way) {
                'fake queue' => Queue::fake(),
                'fake bus' => Bus::fake(),
                default => str_ends_with($way, 'silently') && Event::fake(),
            };
            $job = new UniqueJob('a');
            $job->uniqueId = $way;
            dispatch($job)->onConnection(str_starts_with($way, 'database') ? 'database' : 'rsipc');
        })->result();
        $before = Queue::size();
        $job = new UniqueJob('a');
        $job->uniqueId = $way;
        dispatch($job);
        assertSame($before, Queue::size(), "jobs after one went to $way");
    }
    $locks = rsipc_inspect(laravelLocks($dsn))['locks'];
    assertSame(array_fill(0, 6, null), array_column(array_merge(...array_column($locks, 'holders')), 'ttl'));
});
echo "ok\n";
?>
--EXPECT--
ok
