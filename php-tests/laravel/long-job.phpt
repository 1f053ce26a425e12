--TEST--
A job that outlasts retry_after runs once, where the stock queue runs it again
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;
use RsIpc\Tests\RedisServer;


/** Gives what a second worker runs first, while the first is busy for longer than retry_after and the lease. */
function secondWorkerRuns(App $app): string
{
    $dispatcher = spawn(function () use ($app) {
        $app->boot();
        TalkingJob::dispatch('long');
        hear();
        TalkingJob::dispatch('later')->delay(REDIS_LEASE + 2);
    });
    $app->worker()->expect('long 1');
    $dispatcher->send()->result();
    return $app->worker()->line();
}

onEachBackend('queue', fn (string $dsn) => assertSame('later 1', secondWorkerRuns(new App($dsn))));
assertSame('long 2', secondWorkerRuns(App::stock(RedisServer::start())));
echo "ok\n";
?>
--EXPECT--
ok
