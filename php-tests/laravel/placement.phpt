--TEST--
A job can name its group and its priority, and keeps them when it is retried
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\PlacedJob;

onEachBackend('queue priority group', function (string $dsn) {
    $app = new App($dsn, ['queue.connections.rsipc.block_for' => null]);
    $app->boot();
    App::createFailedJobsTable();

    PlacedJob::dispatch('low', -5);
    PlacedJob::dispatch('plain');
    PlacedJob::dispatch('high', '10');
    assertSame(['high', 'plain', 'low'], App::drain());

    $long = str_repeat('é', 300);
    array_map(fn (string $label) => PlacedJob::dispatch($label, customer: $long), ['created', 'paid']);
    PlacedJob::dispatch('other', customer: 7);
    $created = Queue::pop();
    assertSame([['other'], 1], [App::drain(), Queue::delayedSize()]);
    $created->release();
    assertSame(['created', 'paid'], App::drain());

    PlacedJob::dispatch('urgent', 10);
    assertSame(0, $app->worker('--once', '--tries=1')->expect('urgent 1')->send('throw')->wait());
    PlacedJob::dispatch('plain');
    assertSame(0, $app->artisan('queue:retry', 'all')->wait());
    assertSame(['urgent', 'plain'], App::drain());

    foreach ([101, 1.5, 'high'] as $priority) {
        $push = fn () => Queue::push(new PlacedJob('', $priority));
        assertThrows(InvalidArgumentException::class, $push, 'queuePriority', PlacedJob::class, '-100 to 100');
    }
    assertThrows(InvalidArgumentException::class, fn () => Queue::push(new PlacedJob('', 0, [1])), 'messageGroup');
    assertSame(0, Queue::size());
});
echo "ok\n";
?>
--EXPECT--
ok
