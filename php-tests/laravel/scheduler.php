<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\RedisServer;


$turn = fn (App $app) => $app->artisan('schedule:run');

onEachBackend('detached', function (string $dsn) use ($turn) {
    $app = new App($dsn, ['app.task' => 'foreground']);
    $running = $turn($app)->expect('running');
    assertSame(0, $app->artisan('cache:clear')->wait());
    assertSame('', $turn($app)->send()->output(), 'an overlapping turn');
    $running->kill();
    // On Redis that takes a lease.
    eventually(fn () => $turn($app)->send()->output() === "running\n", 'the task to run again');
    assertSame("running\n", $turn($app)->send()->output());
});

$stock = App::stock(RedisServer::start(), ['app.task' => 'foreground']);
$turn($stock)->expect('running')->kill();
assertSame('', $turn($stock)->send()->output(), 'on the stock store it stays out for a day');

$dsn = shmDsn();
$app = new App($dsn, ['app.task' => 'background']);
posix_mkfifo("$app->folder/gate", 0600);
$gate = fopen("$app->folder/gate", 'r+e');
$runs = fn () => count(@file("$app->folder/runs") ?: []);
$isAtWork = fn () => array_filter(glob('/proc/[0-9]*/cwd'), fn (string $link) => @readlink($link) === $app->folder);
assertSame([0, 0], [$turn($app)->wait(), $turn($app)->wait()]);
eventually(fn () => $runs() === 1, 'the task to start');
$name = current(preg_grep('/schedule-/', array_column(rsipc_inspect($dsn)['locks'], 'name')));

// Its mutex passes to a successor, which the late first run must leave alone.
$successor = new RsLock($name, detached: true, backend: $dsn);
assertTrue($successor->forceRelease() && $successor->tryAcquire());
fwrite($gate, "\n");
eventually(fn () => !$isAtWork(), 'schedule:finish');
assertSame([1, true], [$runs(), $successor->release()]);
$turn($app)->wait();
eventually(fn () => $runs() === 2, 'the next run');
fwrite($gate, "\n");
eventually(fn () => !$isAtWork(), 'schedule:finish');
assertSame([], rsipc_inspect($dsn)['locks']);

$app = new App(shmDsn(), ['app.task' => 'one server']);
$minute = date('i');
assertSame(["running\n", 0], [$turn($app)->output(), $app->artisan('cache:clear')->wait()]);
assertTrue($turn($app)->output() === '' || date('i') !== $minute, 'once in a minute');
echo "ok\n";
?>
