--TEST--
A PSR cache that fails logs it, gives a miss or false, and keeps no outdated value
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Psr\Log\AbstractLogger;
use RsIpc\Cache\ItemPool;
use RsIpc\Cache\SimpleCache;


loadLibraries('Psr/Cache', 'Psr/SimpleCache', 'Psr/Log');

$logger = new class extends AbstractLogger {
    public array $lines = [];

    public function log($level, $message, array $context = []): void
    {
        $this->lines[] = $message;
    }
};
$table = new RsSharedTable('cache', '256K', allowedClasses: false, backend: shmDsn());
[$cache, $pool] = [new SimpleCache($table, $logger), new ItemPool($table, $logger)];

foreach ([str_repeat('x', 1 << 20), fn () => 1, STDIN] as $refused) {
    assertSame([true, false, 'none'], [$cache->set('a', 1), $cache->set('a', $refused), $cache->get('a', 'none')]);
}
assertSame(3, count($logger->lines));
assertFalse($pool->saveDeferred($pool->getItem('a')->set(STDIN)));
assertSame([false, true], [$pool->commit(), $pool->commit()]);
assertSame([true, null], [$cache->set('object', new ArrayObject()), $cache->get('object')], 'a forbidden class');

assertTrue($cache->set('7', null, new DateInterval('P1D')));
assertBetween(86_000, 86_400, $table->ttl('7'));
assertTrue($cache->set('forever', 1, PHP_INT_MAX) && $cache->has('forever'));
foreach ($pool->getItems(['7']) as $key => $item) {
    assertSame(['7', true, null], [$key, $item->isHit(), $item->get()]);
}
assertThrows(RsIpc\Cache\InvalidArgumentException::class, fn () => $pool->getItem(str_repeat('k', 4097)), '4096');

$table = new RsSharedTable('cache', backend: 'redis+unix://' . $socket = tempPath());
[$cache, $pool] = [new SimpleCache($table, $logger), new ItemPool($table, $logger)];
assertSame([5, false, false], [$cache->get('a', 5), $cache->has('a'), $pool->getItem('a')->isHit()]);
assertSame([false, false, false], [$cache->set('a', 1), $cache->delete('a'), $pool->clear()]);
assertContains($socket, end($logger->lines));
echo "ok\n";
?>
--EXPECT--
ok
