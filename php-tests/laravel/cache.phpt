--TEST--
The cache driver stores, tags and limits, and loses no increment
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\RateLimiter;
use RsIpc\Tests\Laravel\App;


onEachBackend('table', function (string $dsn) {
    $app = new App($dsn, ['cache.stores.other' => ['driver' => 'rsipc', 'backend' => $dsn, 'prefix' => 'other']]);
    spawn(function () use ($app) {
        $app->boot();
        foreach ([1, '1', 1.5, false, "\xff\0", ['a' => [1]]] as $value) {
            assertTrue(Cache::put(str_repeat('long', 2000), $value, 60));
            assertSame($value, Cache::get(str_repeat('long', 2000)));
        }
        assertSame([true, false], [Cache::add('a', 1, 60), Cache::add('a', 2, 60)]);
        Cache::putMany([7 => 'seven', 'text' => '41'], 60);
        assertSame([7 => 'seven', 'none' => null], Cache::many([7, 'none']));
        assertSame([42, 40, false], [Cache::increment('text'), Cache::decrement('text', 2), Cache::increment(7)]);
        assertBetween(1, 60, Cache::getStore()->table()->ttl('text'));
        assertSame([1, null], [Cache::pull('a'), Cache::get('a')]);
        assertSame('computed', Cache::remember('b', 60, static fn () => 'computed'));
        assertSame(null, Cache::store('other')->get('b'));

        Cache::tags(['people', 'authors'])->put('ann', 1, 60);
        Cache::tags(['places'])->forever('rome', 2);
        Cache::tags('authors')->flush();
        assertSame([null, 2], [Cache::tags(['people', 'authors'])->get('ann'), Cache::tags('places')->get('rome')]);

        assertSame([1, 2], [RateLimiter::hit('login', 60), RateLimiter::hit('login', 60)]);
        assertSame([true, false], [RateLimiter::tooManyAttempts('login', 2), RateLimiter::tooManyAttempts('login', 3)]);

        Cache::store('other')->forever('b', 'kept');
        assertTrue(Cache::lock('order')->get() && Cache::flush());
        assertSame([null, 'kept'], [Cache::get('b'), Cache::store('other')->get('b')]);
        assertFalse(Cache::lock('order')->get());
    })->result();

    $count = function () use ($app) {
        $app->boot();
        say('ready');
        hear();
        return max(array_map(static fn () => Cache::increment('hits'), range(1, 1000)));
    };
    $counters = array_map(fn () => spawn($count)->expect('ready'), range(1, 4));
    array_map(fn ($counter) => $counter->send(), $counters);
    assertSame(4000, max(array_map(fn ($counter) => $counter->result(), $counters)));
});

$app = new App('', [
    'cache.stores.plain' => ['driver' => 'rsipc'],
    'cache.stores.small' => ['driver' => 'rsipc', 'size' => '64K', 'evict' => 'true', 'prefix' => 'small'],
    'cache.stores.wrong' => ['driver' => 'rsipc', 'size' => 'big'],
    'cache.serializable_classes' => [ArrayObject::class],
]);
ini_set('rsipc.backend', $dsn = shmDsn());
$app->boot();
Cache::store('plain')->forever('objects', [new ArrayObject(), new stdClass()]);
$classes = array_map(get_class(...), Cache::store('plain')->get('objects'));
assertSame([ArrayObject::class, __PHP_Incomplete_Class::class], $classes);
Cache::store('small')->putMany(array_fill(0, 5, 1), 60);
array_map(fn (int $key) => Cache::store('small')->forever("$key", 1), range(1, 2000));
assertSame(65536, Cache::store('small')->getStore()->table()->stats()['limit']);
assertThrows(InvalidArgumentException::class, fn () => Cache::store('wrong'), 'cache.stores.wrong.size');
echo "ok\n";
?>
--EXPECT--
ok
