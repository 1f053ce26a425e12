--TEST--
queue:work keeps order, priorities, delays, retries, failed jobs, afterCommit and unique jobs
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Http\Request;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Queue;
use Illuminate\Support\Facades\Route;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;
use RsIpc\Tests\Laravel\UniqueJob;


onEachBackend('queue', function (string $dsn) {
    $app = new App($dsn, ['queue.connections.rsipc.block_for' => 600]);
    spawn(function () use ($app, $dsn) {
        $app->boot();
        App::createFailedJobsTable();
        $work = static fn (string ...$options) => $app->worker('--queue=high,default', ...$options);

        TalkingJob::dispatch('first');
        TalkingJob::dispatch('second');
        TalkingJob::dispatch('urgent')->onQueue('high');
        DB::transaction(static function () {
            TalkingJob::dispatch('committed')->afterCommit();
            assertSame(2, Queue::size());
        });
        DB::beginTransaction();
        TalkingJob::dispatch('rolled back')->afterCommit();
        DB::rollBack();
        $worker = $work('--tries=2');
        foreach (['urgent', 'first', 'second', 'committed'] as $label) {
            $worker->expect("$label 1")->send();
        }

        // It sleeps in one pop for 600 s, and a job on any of its queues wakes it.
        eventually(static fn () => Queue::size() === 0, 'the last job to be deleted');
        $worker->awaitSleep();
        $start = time();
        TalkingJob::dispatch('delayed')->delay(2);
        assertSame([0, 1], [Queue::pendingSize(), Queue::delayedSize()]);
        $worker->expect('delayed 1');
        assertTrue(time() >= $start + 2);
        // RabbitMQ does not tell.
        assertSame(str_starts_with($dsn, 'amqp') ? null : 1, Queue::reservedSize());
        $worker->send('release')->expect('delayed 2')->send('throw');
        $failure = eventually(static fn () => DB::table('failed_jobs')->first(), 'the failure');
        assertContains('told to', $failure->exception);
        assertSame(0, $app->artisan('queue:retry', 'all')->wait());
        $worker->expect('delayed 1')->send('throw')->expect('delayed 2')->kill();
        assertSame(0, $app->artisan('queue:clear', '--force')->wait());
        assertSame(0, Queue::size());

        // The lock outlives the web request that took it, and the worker releases it.
        $request = static fn (string $label) => spawn(
            function () use ($app, $label) {
                $laravel = $app->boot();
                Route::post('/', static fn () => UniqueJob::dispatch($label) ? 'queued' : '');
                assertSame('queued', $laravel->handle(Request::create('/', 'POST'))->getContent());
            },
        )->result();
        array_map($request, ['unique', 'duplicate']);
        assertSame(1, Queue::size());
        assertSame(0, $app->worker('--once')->expect('unique 1')->send()->wait());
        $request('again');
        $work()->expect('again 1');
    })->result();
});
echo "ok\n";
?>
--EXPECT--
ok
