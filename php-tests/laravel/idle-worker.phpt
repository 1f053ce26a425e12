--TEST--
An idle worker is woken by a job, and leaves at once and takes nothing when it is told to
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Queue\Events\Looping;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Child;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;


/** It would sleep for longer than a test waits. */
function idleWorker(App $app): Child
{
    return spawn(function () use ($app) {
        // Resolved first, so that the driver has begun its round when this listener is called.
        $app->boot()->make('queue');
        Event::listen(Looping::class, static fn () => say('round'));
        return Artisan::call('queue:work', ['--queue' => 'high,default', '--sleep' => 600]);
    })->expect('round')->awaitSleep();
}

onEachBackend('queue', function (string $dsn, string $backend) {
    foreach ($backend === 'shm' ? [600, null] : [null] as $blockFor) {
        $app = new App($dsn, ['queue.connections.rsipc.block_for' => $blockFor]);
        $app->boot();
        $orders = [
            fn (Child $worker) => $worker->signal(SIGTERM),
            // As queue:restart does, which within one second would write the same time again.
            fn () => cache()->increment('illuminate:queue:restart'),
        ];
        foreach ($orders as $tellToLeave) {
            $worker = idleWorker($app);
            TalkingJob::dispatch('woken');
            $worker->expect('woken 1')->send()->expect('round')->awaitSleep();
            $tellToLeave($worker);
            assertSame(0, $worker->result());

            $worker = idleWorker($app);
            $tellToLeave($worker);
            TalkingJob::dispatch('for the next worker');
            assertSame(0, $worker->result());
            $job = Queue::pop();
            assertSame(1, $job->attempts());
            $job->delete();
        }
    }
    $worker = idleWorker($app);
    Artisan::call('queue:restart');
    assertSame(0, $worker->result());

    if (method_exists(app('queue'), 'pause')) {
        $worker = idleWorker($app);
        Artisan::call('queue:pause', ['queue' => 'rsipc:default']);
        TalkingJob::dispatch('paused');
        TalkingJob::dispatch('open')->onQueue('high');
        while (($line = $worker->line()) === 'round') {
            // The pause ends the round that was waiting.
        }
        assertSame('open 1', $line);
        $worker->send()->signal(SIGTERM)->output();
        Artisan::call('queue:resume', ['queue' => 'rsipc:default']);
        assertSame(['paused'], App::drain());
    }

    $worker = idleWorker($app);
    touch($down = storage_path('framework/down'));
    TalkingJob::dispatch('after maintenance');
    // It then sleeps in Laravel's own loop, and has left the job for the next worker.
    $next = $app->worker('--force', '--max-jobs=1', '--tries=1');
    assertSame(0, $next->expect('after maintenance 1')->send()->wait());
    unlink($down);
    assertSame(0, $app->artisan('queue:work', '--sleep=600', '--stop-when-empty')->wait());
    assertSame(0, $app->artisan('queue:work', '--sleep=600', '--max-time=1')->wait());
});
echo "ok\n";
?>
--EXPECT--
ok
