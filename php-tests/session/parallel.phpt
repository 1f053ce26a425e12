--TEST--
Fifty parallel FPM requests on one session lose no update, and a killed one leaves no lock
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock table', function (string $dsn) {
    $fpm = startFpm(['pm.max_children' => 51] + sessionPool($dsn));
    $killed = $fpm->request(function () {
        startSession('visitor');
        $_SESSION['count'] = 1000;
        say('open');
        hear();
    })->expect('open');

    $count = function () {
        startSession('visitor');
        return $_SESSION['count'] = ($_SESSION['count'] ?? 0) + 1;
    };
    $requests = array_map($fpm->request(...), array_fill(0, 50, $count));
    awaitWaiters($dsn, 'php-session:' . sessionKey('visitor'), 50);
    $killed->kill();

    $counts = array_map(fn ($request) => $request->result(), $requests);
    sort($counts);
    assertSame(range(1, 50), $counts);
    eventually(fn () => storedSession($dsn, 'visitor') === 'count|i:50;');
});
echo "ok\n";
?>
--EXPECT--
ok
