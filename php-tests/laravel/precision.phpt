--TEST--
No delay or ttl loses its fraction of a second in a driver
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Cache\Events\KeyWritten;
use Illuminate\Support\Carbon;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;


onEachBackend('queue table', function (string $dsn) {
    spawn(function () use ($dsn) {
        (new App($dsn, ['queue.connections.rsipc.block_for' => PATIENCE, 'session.lifetime' => 0.99]))->boot();
        // With the clock here, 0.2 s on is within the same second.
        Carbon::setTestNow('2030-01-01 00:00:00.7');
        $interval = new DateInterval('PT0S');
        $interval->f = 0.2;
        foreach ([0.2, '0.2', Carbon::now()->addMilliseconds(200), $interval] as $delay) {
            $start = now();
            Queue::later($delay, new TalkingJob('late'));
            $job = Queue::pop();
            assertBetween(0.2, INF, now() - $start, 'a delay');
            $start = now();
            $job->release($delay);
            Queue::pop()->delete();
            assertBetween(0.2, INF, now() - $start, 'a release');
        }

        $command = new TalkingJob('retried');
        @$command->backoff = [0.5, 2, Carbon::now()->addMilliseconds(200)];
        @$command->retryUntil = Carbon::now();
        Queue::push($command);
        $job = Queue::pop();
        assertSame(['1,2,1', Carbon::now()->getTimestamp() + 1], [$job->backoff(), $job->retryUntil()]);

        Event::listen(KeyWritten::class, static fn (KeyWritten $event) => assertTrue(is_int($event->seconds ?? 0)));
        $table = Cache::getStore()->table();
        $tagged = Cache::tags('a');
        $date = Carbon::now()->addMilliseconds(600_900);
        $writes = [
            ['k', static fn (mixed $ttl) => Cache::put('k', 1, $ttl)],
            ['k', static fn (mixed $ttl) => Cache::add('k', 1, $ttl)],
            ['k', static fn (mixed $ttl) => Cache::putMany(['k' => 1], $ttl)],
            [$tagged->taggedItemKey('k'), static fn (mixed $ttl) => $tagged->put('k', 1, $ttl)],
        ];
        foreach ($writes as [$key, $write]) {
            foreach ([[0.9, 0.9], [600.9, 600.9], [$date, 600.9]] as [$ttl, $seconds]) {
                $start = now();
                assertTrue($write($ttl));
                $left = $table->ttl($key) ?? 0;
                // Redis counts in milliseconds.
                assertBetween($seconds - (now() - $start) - 0.002, $seconds + 0.002, $left, 'a ttl');
                $table->delete($key);
            }
        }

        $sessions = app('session')->driver()->getHandler();
        $start = now();
        $sessions->write('id', 'data');
        $left = $sessions->getCache()->getStore()->table()->ttl('id') ?? 0;
        assertBetween(59.39 - (now() - $start), 59.41, $left, 'a session');
    })->result();
});

$app = new App(shmDsn());
$app->boot();
TalkingJob::dispatch('retried');
$worker = $app->worker('--backoff=0.5')->expect('retried 1');
$start = now();
$worker->send('throw')->expect('retried 2');
assertBetween(0.5, INF, now() - $start, "the worker's back-off");
echo "ok\n";
?>
--EXPECT--
ok
