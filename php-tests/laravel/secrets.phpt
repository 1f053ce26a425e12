--TEST--
No object of the drivers shows a password when it is serialized, dumped or traced
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Console\Scheduling\EventMutex;
use Illuminate\Console\Scheduling\SchedulingMutex;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use RsIpc\Symfony\LockStore;
use RsIpc\Symfony\SemaphoreStore;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\PlannedJob;
use RsIpc\Tests\RedisServer;
use Symfony\Component\Lock\Key;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Semaphore\SemaphoreFactory;
use Symfony\Component\VarDumper\Cloner\VarCloner;
use Symfony\Component\VarDumper\Dumper\CliDumper;


const PASSWORD = 'hunter2';

function assertHidden(mixed $value, string $what): void
{
    ob_start();
    var_dump($value);
    print_r($value);
    @var_export($value);
    $cloner = new VarCloner();
    $cloner->setMaxItems(-1);
    echo (new CliDumper())->dump($cloner->cloneVar($value), true);
    try {
        echo serialize($value);
    } catch (Exception) {
        // A refusal shows nothing.
    }
    assertFalse(str_contains(ob_get_clean(), PASSWORD), "the password in $what");
}

/** The frameworks' own frames have their container, and with it every password of the application. */
function assertNotTraced(Closure $action): void
{
    try {
        $action();
    } catch (Throwable $thrown) {
        $ours = array_filter($thrown->getTrace(), fn (array $frame) => str_starts_with($frame['class'] ?? '', 'Rs'));
        $arguments = array_merge(...array_column($ours, 'args'));
        assertTrue($arguments !== [], 'a trace with arguments');
        assertHidden(array_filter($arguments, fn (mixed $argument) => $argument !== app()), 'a trace');
        assertHidden((string) $thrown, 'an exception');
        return;
    }
    fail('nothing was thrown');
}

ini_set('zend.exception_ignore_args', '0');
ini_set('zend.exception_string_param_max_len', '1000');
$server = RedisServer::start();
$server->command('ACL', 'SETUSER', 'shop', 'on', '>' . PASSWORD, '~*', '&*', '+@all');
$dsn = 'redis://shop:' . PASSWORD . "@{$server->address()}" . redisOptions();
$wrong = ['driver' => 'rsipc', 'backend' => $dsn, 'size' => 'big'];
$app = new App($dsn, ['cache.stores.wrong' => $wrong, 'queue.connections.wrong' => $wrong]);
$app->boot();
loadLibraries('Symfony/Component/Lock', 'Symfony/Component/Semaphore');

$lock = Cache::lock('order', 600);
assertTrue($lock->get() && Cache::put('a', 1));
PlannedJob::dispatch('succeed', cargo: $lock);
$job = Queue::pop();
$key = new Key('pdf');
$holds = [
    (new LockFactory(new LockStore($dsn)))->createLock('bound'),
    (new LockFactory(new LockStore($dsn, detached: true)))->createLockFromKey($key),
    (new SemaphoreFactory(new SemaphoreStore($dsn)))->createSemaphore('api', 1),
];
array_map(fn (object $hold) => assertTrue($hold->acquire()), $holds);
$objects = [$lock, Cache::getStore(), Queue::connection(), $job, app(EventMutex::class), app(SchedulingMutex::class)];
foreach ([...$objects, ...$holds, $key, $job->getRawBody()] as $object) {
    assertHidden($object, get_debug_type($object));
}
array_map(fn (object $hold) => $hold->release(), $holds);

assertNotTraced(fn () => Cache::store('wrong'));
assertNotTraced(fn () => Queue::connection('wrong'));
assertNotTraced(fn () => new LockStore($dsn, initialTtl: 0));
assertNotTraced(fn () => (new LockStore("$dsn&wrong=1"))->save(new Key('pdf')));
assertNotTraced(fn () => new SemaphoreStore($dsn, []));

$release = fn (string $serialized) => spawn(
    function () use ($app, $serialized) {
        $app->boot();
        return unserialize($serialized)->release();
    },
)->result();
assertSame([true, false], [$release(serialize($lock)), $lock->isLocked()], 'a lock that travels');

// A job that the first release of the bridge queued has the lock's properties as they were then.
assertTrue($lock->get());
$class = $lock::class;
$properties = array_filter((array) $lock, fn (string $name) => !str_ends_with($name, 'boundTo'), ARRAY_FILTER_USE_KEY);
$properties["\0$class\0backend"] = "$dsn&lock_prefix=shop_database_";
$first = sprintf('O:%d:"%s"%s', strlen($class), $class, substr(serialize($properties), 1));
assertHidden(unserialize($first), 'a lock of the first format');
assertSame([true, false], [$release($first), $lock->isLocked()], 'the first format');
echo "ok\n";
?>
--EXPECT--
ok
