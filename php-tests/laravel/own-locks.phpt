--TEST--
A lock is bound by who takes it and not by its name, and a forked child leaves it alone
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Support\Facades\Cache;
use RsIpc\Tests\Laravel\App;


$app = new App($dsn = shmDsn(), ['cache.stores.rsipc.bound' => ['mine:']]);
$names = ['session:42', 'laravel-queue-overlap:42', 'framework/command-42'];
spawn(function () use ($app, $names) {
    $app->boot();
    (new WithoutOverlapping('key'))->withPrefix('other:')->handle(new stdClass(), static function () use ($names) {
        array_map(static fn (string $name) => assertTrue(Cache::lock($name, 600)->get()), [...$names, 'mine:1']);
        say('held');
        hear();
    });
})->expect('held')->kill();
$held = array_filter(rsipc_inspect($dsn)['locks'], fn (array $lock) => $lock['holders'] !== []);
$held = preg_replace('/^shop_cache:?/', '', array_column($held, 'name'));
assertSame([[], []], [array_diff($names, $held), array_diff($held, $names)]);

onEachBackend('detached', function (string $dsn) {
    spawn(function () use ($dsn) {
        (new App($dsn))->boot();
        $parent = getmypid();
        $fork = static function () {
            if (pcntl_fork() !== 0) {
                pcntl_wait($status);
                assertTrue(Cache::lock('stdClass:key')->isLocked(), 'after the child has returned');
            }
        };
        Cache::lock('stdClass:key')->get($fork);
        getmypid() === $parent || exit;
        (new WithoutOverlapping('key'))->withPrefix('')->handle(new stdClass(), $fork);
        getmypid() === $parent || exit;
    })->result();
});
echo "ok\n";
?>
--EXPECT--
ok
