--TEST--
The PSR caches and Symfony's adapter give values without objects from the read cache
--FILE--
<?php

use RsIpc\Cache\ItemPool;
use RsIpc\Cache\SimpleCache;
use RsIpc\Symfony\CacheAdapter;
use Symfony\Component\Cache\Adapter\TagAwareAdapter;
use Symfony\Component\Cache\Marshaller\DefaultMarshaller;
use Symfony\Component\Cache\Marshaller\DeflateMarshaller;
use Symfony\Contracts\Cache\ItemInterface;

require __DIR__ . '/../support/bootstrap.php';

loadLibraries('Psr/Cache', 'Psr/SimpleCache', 'Psr/Log', 'Symfony/Component/Cache');

$dsn = shmDsn();
$table = new RsSharedTable('t', backend: $dsn);
$table->set('key', rowsOf(1));
$pool = new CacheAdapter($dsn, 'pool');
$tagged = new TagAwareAdapter(new CacheAdapter($dsn, 'tagged'));
$compute = function (ItemInterface $item) {
    $item->expiresAfter(3600);
    return rowsOf(1);
};
$readers = [
    fn () => (new SimpleCache($table))->get('key'),
    fn () => (new ItemPool($table))->getItem('key')->get(),
    fn () => $pool->get('endless', fn () => rowsOf(1)),
    fn () => $pool->get('expiring', $compute, beta: 0),
    fn () => $tagged->get('key', fn (ItemInterface $item) => $compute($item->tag('rows')), beta: 0),
];
foreach ($readers as $number => $read) {
    $value = array_map($read, range(1, 6))[5];
    assertSame([rowsOf(1), 'immutable'], [$value, originOf($value)], "reader $number");
}
assertBetween(time() + 3000, time() + 3601, $pool->getItem('expiring')->getMetadata()['expiry']);
$tagged->invalidateTags(['rows']);
assertFalse($tagged->hasItem('key'));

$recursive = [1];
$recursive[] = &$recursive;
foreach ([null, false, 'text', [], [null], [1, 'i:1;'], [[new ArrayObject([1])]], $recursive] as $value) {
    assertTrue($pool->save($pool->getItem('key')->set($value)));
    $item = $pool->getItem('key');
    assertSame([true, serialize(unserialize(serialize($value)))], [$item->isHit(), serialize($item->get())]);
}

// The user's own marshaller sees every value.
$deflating = new CacheAdapter($dsn, 'pool', marshaller: new DeflateMarshaller(new DefaultMarshaller()));
assertFalse(@$deflating->getItem('endless')->isHit());
assertSame(rowsOf(2), $deflating->get('endless', fn () => rowsOf(2)));
assertSame('decoded', originOf(array_map(fn () => $deflating->getItem('endless')->get(), range(1, 6))[5]));
echo "ok\n";
?>
--EXPECT--
ok
