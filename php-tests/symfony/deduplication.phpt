--TEST--
Deduplication's key travels with its message, while other locks stay bound
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

RsIpc\Tests\Symfony\App::loadLibraries();
if (!class_exists(Symfony\Component\Messenger\Stamp\DeduplicateStamp::class)) {
    exit('skip deduplication came with Symfony 7.3');
}
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Message;
use Symfony\Component\Messenger\Stamp\DeduplicateStamp;


onEachBackend('queue detached', function (string $dsn) {
    foreach (["'rsipc://'", "['rsipc://', '" . shmDsn() . "']"] as $stores) {
        $app = new App(<<<YAML
            rsipc: {backend: '$dsn'}
            framework:
                lock: $stores
                messenger:
                    transports: {async: 'rsipc://'}
                    routing: {RsIpc\Tests\Symfony\Message: async}
            YAML);
        foreach (['first', 'duplicate'] as $text) {
            spawn(function () use ($app, $text) {
                $bus = $app->boot()->get('messenger.default_bus');
                $bus->dispatch(new Message($text), [new DeduplicateStamp('report')]);
            })->result();
        }
        assertCounts(new RsQueue('async', backend: $dsn), ready: 1);
        assertSame("handling first\n", $app->run('messenger:consume async --quiet --limit=1'));
        assertTrue(canAcquire($dsn, 'report'));

        $lock = $app->boot()->get('lock.factory')->createLock('pdf');
        assertTrue($lock->acquire());
        assertFalse((new RsLock('pdf', backend: $dsn))->holders()[0]['detached']);
        $lock->release();
    }
});
echo "ok\n";
?>
--EXPECT--
ok
