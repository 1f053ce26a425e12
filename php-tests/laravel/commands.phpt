--TEST--
artisan's rsipc commands see the application's locks, queues and failed jobs, and no other application's
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;

function artisan(App $app, int $status, string ...$words): string
{
    $output = runCommand([PHP_BINARY, "$app->folder/artisan", ...$words], status: $status);
    return preg_replace('/ +/', ' ', $output);
}

onEachBackend('lock detached table queue list', function (string $dsn) {
    $app = new App($dsn);
    $other = new App($dsn, ['app.name' => 'blog', 'cache.prefix' => 'blog_cache']);
    $long = str_repeat('long', 30);
    spawn(function () use ($other) {
        $other->boot();
        Cache::lock('order:42')->get();
        TalkingJob::dispatch('post')->onQueue('posts');
    })->result();
    spawn(function () use ($app, $long) {
        $app->boot();
        App::createFailedJobsTable();
        array_map(fn (string $name) => Cache::lock($name)->get(), ['order:42', 'order:43', $long]);
        Cache::put('page', 'text');
        array_map(fn (string $label) => TalkingJob::dispatch($label)->onQueue('mail'), ['a', 'b']);
    })->result();
    $worker = $app->artisan('queue:work', '--queue=mail', '--tries=1', '--max-jobs=2', '--sleep=0');
    assertSame(0, $worker->expect('a 1')->send('throw')->expect('b 1')->send('throw')->wait());

    $status = artisan($app, 0, 'rsipc:status');
    assertContains("Used by cache.stores.rsipc, session, queue.connections.rsipc\n", $status);
    array_map(fn (string $row) => assertContains("\n$row", $status), ['mail 0 0 0 2 ', 'order:42 0 exclusive, det']);
    assertSame([1, 0], [substr_count($status, 'order:42'), preg_match('/blog|posts/', $status)]);
    // Without the application, the command says what it cannot see.
    $plain = runCommand(rsipcCommand($dsn, 'status'));
    assertContains('`php artisan rsipc:status` counts them', $plain);
    $hint = str_starts_with($dsn, 'redis') ? 'artisan rsipc:unlock' : 'order:43" is held';
    assertContains($hint, runCommand(rsipcCommand($dsn, 'unlock', 'order:43'), status: 1));

    $doctor = artisan($app, 1, 'rsipc:doctor', '--old=0');
    assertContains('run: php artisan rsipc:unlock -- ', $doctor);
    assertContains('ok workers', $doctor);
    artisan($app, 0, 'rsipc:unlock', 'order:42', $long);
    assertSame("Unlocked: 1\n", artisan($app, 0, 'rsipc:unlock', '--all'));
    assertContains("\norder:42 0 ", artisan($other, 0, 'rsipc:status', 'order'));

    [$first, $second] = json_decode(artisan($app, 0, 'rsipc:jobs', 'mail', '--json'), true);
    assertSame([true, true], [str_contains($first['error'], 'told to'), str_starts_with($first['trace'], '#0')]);
    assertSame("Forgotten: 1\n", artisan($app, 0, 'rsipc:forget', 'mail', $first['id']));
    assertContains('no queue', artisan($app, 1, 'rsipc:cancel', 'laravel-queue:blog:posts', '--all'));
    assertSame("Requeued: 1\n", artisan($app, 0, 'rsipc:requeue', 'mail', '--match=' . TalkingJob::class));
    assertSame([['b'], []], spawn(function () use ($app) {
        $app->boot();
        return [App::drain('mail'), app('queue.failer')->all()];
    })->result());
    // That application has no table for failed jobs.
    assertContains('PROBLEM unreadable: the record of failed jobs', artisan($other, 1, 'rsipc:doctor'));
});

// A record with numbers for ids, longer than a page, and with jobs that are not ours.
$app = new App(shmDsn(), ['queue.failed.driver' => 'database']);
spawn(function () use ($app) {
    $app->boot();
    App::createFailedJobsTable();
    foreach ([...array_fill(0, 25, 'rsipc'), 'redis'] as $connection) {
        app('queue.failer')->log($connection, 'gone', '{"retryUntil":1}', new Exception('late'));
    }
})->result();
assertContains("\ngone 0 0 0 25 ", artisan($app, 0, 'rsipc:status'));
assertContains('queue:retry 1', artisan($app, 1, 'rsipc:requeue', 'gone', '1'));
assertContains('Forgotten: 0', artisan($app, 1, 'rsipc:forget', 'gone', '1st', '26'));
assertSame("Forgotten: 25\n", artisan($app, 0, 'rsipc:forget', 'gone', '--all'));

// Several namespaces, of which one is out of reach.
[$dsn, $second] = [shmDsn(), shmDsn()];
$app = new App($dsn, [
    'queue.failed.driver' => 'null',
    'queue.connections.slow' => ['driver' => 'rsipc', 'backend' => $second],
    'cache.stores.far' => ['driver' => 'rsipc', 'backend' => 'redis+unix://:hunter2@' . tempPath()],
]);
$status = artisan($app, 1, 'rsipc:status');
assertSame([2, false], [substr_count($status, 'Namespace'), str_contains($status, 'hunter2')]);
assertContains('cache.stores.far', $status);
assertContains('rsipc_up{settings="cache.stores.far"} 0', artisan($app, 1, 'rsipc:metrics'));
assertSame([false, false], [file_exists(folderOf($dsn)), file_exists(folderOf($second))]);
assertContains('--only', artisan($app, 2, 'rsipc:pause', 'default'));
artisan($app, 0, 'rsipc:pause', 'default', '--only=slow');
assertSame([[], [true]], [rsipc_inspect($dsn)['queues'], array_column(rsipc_inspect($second)['queues'], 'paused')]);

// Where the application has only a queue, every lock is another's.
$foreign = new RsLock('blog_cache:report', backend: $second);
$foreign->acquire();
assertSame("Unlocked: 0\n", artisan($app, 0, 'rsipc:unlock', '--all', '--only=slow'));
assertTrue($foreign->isLocked());
echo "ok\n";
?>
--EXPECT--
ok
