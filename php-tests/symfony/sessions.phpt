--TEST--
Symfony's sessions are locked, strict and expiring, and a killed request leaves no lock
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;


onEachBackend('table', function (string $dsn) {
    $app = new App(<<<YAML
        framework:
            session:
                handler_id: 'rsipc+$dsn'
                storage_factory_id: session.storage.factory.native
                name: id
                gc_maxlifetime: 500
        YAML);
    // Not spawn(): a session cannot start after output.
    $request = fn (?string $id, string $plan = 'count', int $times = 1) => new RsIpc\Tests\Child([
        PHP_BINARY,
        __DIR__ . '/app/session.php',
        serialize($app),
        $id ?? '',
        $plan,
        (string) $times,
    ]);
    $visit = fn (mixed ...$arguments) => json_decode($output = $request(...$arguments)->output()) ?? fail($output);
    $keyOf = fn (string $id) => substr(hash('sha256', $id), 0, 40);
    $table = new RsSharedTable('symfony-sessions', backend: $dsn);

    [$id, $visits] = $visit($invented = str_repeat('a', 32));
    assertSame([true, 1, 1], [$id !== $invented, $visits, count($table)], 'an id that the client made up');

    $rivals = array_map(fn () => $request($id, times: 15), range(1, 3));
    array_map(fn ($rival) => assertSame(0, $rival->wait()), $rivals);
    assertSame([$id, 47], $visit($id), 'after parallel requests');

    $stuck = $request($id, 'hang')->expect('started');
    assertFalse(str_contains(json_encode(rsipc_inspect($dsn)) . json_encode([...$table->keys()]), $id), 'id shown');
    $waiting = $request($id);
    awaitWaiters($dsn, 'symfony-session:' . $keyOf($id), 1);
    $stuck->kill();
    assertSame([$id, 48], json_decode($waiting->output()));

    $table->touch($keyOf($id), 100);
    assertSame([$id, 48], $visit($id, 'read'));
    assertBetween(400, 500, $table->ttl($keyOf($id)), 'the lifetime after a read');

    [$newId, $visits] = $visit($id, 'migrate');
    assertSame([true, 49, 1], [$newId !== $id, $visits, count($table)], 'after a login');
    assertSame([$newId, 50], $visit($newId));

    $overtaken = $request($newId, 'hang')->expect('started');
    (new RsLock('symfony-session:' . $keyOf($newId), backend: $dsn))->forceRelease();
    assertSame([$newId, 51], $visit($newId));
    assertSame([$newId, 52], $visit($newId));
    assertContains('the session was not saved', $overtaken->send()->output());
    assertSame([$newId, 52], $visit($newId, 'read'));
});
echo "ok\n";
?>
--EXPECT--
ok
