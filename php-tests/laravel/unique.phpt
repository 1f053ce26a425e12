--TEST--
A dispatch of a unique job that queued nothing leaves no lock
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Queue\Events\JobQueued;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\UniqueJob;


function assertDispatchFails(Closure $dispatch): void
{
    try {
        $dispatch();
    } catch (Exception) {
        return;
    }
    fail('the dispatch did not throw');
}

function assertQueues(int $expected): void
{
    UniqueJob::dispatch('next');
    assertSame($expected, Queue::size(), 'jobs after the next dispatch');
}

$unreachable = ['driver' => 'rsipc', 'backend' => 'redis+unix://' . tempPath() . '?timeout=0.05'];
$app = new App(shmDsn(), ['queue.connections.down' => $unreachable]);
$laravel = $app->boot();
$failures = [
    fn () => assertDispatchFails(fn () => [UniqueJob::dispatch("not UTF-8: \xff")] && false),
    fn () => assertDispatchFails(fn () => [UniqueJob::dispatch('a')->through([fn () => 'no serialize()'])] && false),
    fn () => assertDispatchFails(fn () => [UniqueJob::dispatch('a')->onConnection('down')] && false),
    fn () => assertDispatchFails(fn () => DB::transaction(function () {
        UniqueJob::dispatch('a')->onConnection('down')->afterCommit();
    })),
    function () {
        DB::beginTransaction();
        UniqueJob::dispatch('a')->afterCommit();
        DB::rollBack();
    },
];
foreach (['rsipc', 'file'] as $store) {
    config(['cache.default' => $store]);
    $laravel->forgetInstance('cache.store');
    foreach ($failures as $failure) {
        $failure();
        assertQueues(1);
        assertQueues(1);
        // This takes no lock, so it has none to give back.
        assertDispatchFails(fn () => Queue::connection('down')->push(new UniqueJob('a')));
        assertQueues(1);
        $job = Queue::pop();
        $job->fail();
    }
}

config(['cache.default' => 'rsipc']);
$laravel->forgetInstance('cache.store');
$request = spawn(function () use ($app) {
    $app->boot();
    DB::beginTransaction();
    UniqueJob::dispatch('a')->afterCommit();
    ini_set('memory_limit', '128M');
    return str_repeat('x', 1 << 30);
});
assertContains('Allowed memory', $request->output());
assertQueues(1);
Queue::pop()->fail();

Event::listen(JobQueued::class, fn () => throw new RuntimeException('after the push'));
assertDispatchFails(fn () => [UniqueJob::dispatch('a')] && false);
assertQueues(1);
echo "ok\n";
?>
--EXPECT--
ok
