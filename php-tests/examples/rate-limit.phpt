--TEST--
The rate-limit example serves exactly 10 of a client's requests, and more once the window has ended
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$page = __DIR__ . '/../../examples/rate-limit/page.php';
$fpm = startFpm(['pm.max_children' => 16, 'php_value[rsipc.backend]' => "\"$dsn\""]);
$prepare = fn (string $client)
    => $fpm->request(function () use ($page, $client) {
        hear();
        $_SERVER['REMOTE_ADDR'] = $client;
        // The test's support has sent the headers already.
        @require $page;
    });

$requests = array_map($prepare, array_fill(0, 16, 'eager'));
array_map(fn ($request) => $request->send(), $requests);
$answers = array_map(fn ($request) => $request->line(), $requests);
array_map(fn ($request) => $request->result(), $requests);
natsort($answers);
assertSame(array_map(fn (int $n) => "Served request $n of 10.", range(1, 10)), array_slice($answers, 0, 10));
assertSame(6, count(preg_grep('/^Too many requests\. Try again in [1-9]\d? s\.$/', $answers)));
$prepare('another')->send()->expect('Served request 1 of 10.')->result();

$counts = new RsSharedTable('rate-limit', 1 << 20, backend: $dsn);
$counts->touch('eager', 0.001);
eventually(fn () => !$counts->has('eager'));
$prepare('eager')->send()->expect('Served request 1 of 10.')->result();
echo "ok\n";
?>
--EXPECT--
ok
