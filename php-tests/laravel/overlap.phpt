--TEST--
A WithoutOverlapping job that is killed or times out frees its lock, which stays held on the stock store
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Queue\Middleware\WithoutOverlapping;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;
use RsIpc\Tests\RedisServer;


function push(App $app, string $label): void
{
    spawn(function () use ($app, $label) {
        $app->boot();
        TalkingJob::dispatch($label)->through([(new WithoutOverlapping('account'))->releaseAfter(1)]);
    })->result();
}

onEachBackend('queue', function (string $dsn) {
    $app = new App($dsn);
    push($app, 'killed');
    $app->worker()->expect('killed 1')->kill();
    // On Redis the job and its lock return in either order.
    $worker = $app->worker('--timeout=1');
    assertContains('killed ', $worker->line());
    assertSame(128 + SIGKILL, $worker->send('hang')->wait());
    assertContains('killed ', $app->worker()->line());
});

$app = App::stock($server = RedisServer::start());
push($app, 'killed');
$app->worker()->expect('killed 1')->kill();
$locks = preg_grep('/overlap/', $server->keys());
assertSame([-1], array_map(fn (string $key) => $server->command('TTL', $key), array_values($locks)), 'never expires');
echo "ok\n";
?>
--EXPECT--
ok
