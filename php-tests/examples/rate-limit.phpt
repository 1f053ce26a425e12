--TEST--
The rate-limit example serves a client its burst, however many requests come at once, and tells the rest when to return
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
$start = now();
array_map(fn ($request) => $request->send(), $requests);
$answers = array_map(fn ($request) => $request->line(), $requests);
array_map(fn ($request) => $request->result(), $requests);
sort($answers);
$served = array_map(fn (int $left) => "Served. You may send $left more right now.", range(0, 2));
assertSame($served, array_slice(array_values(array_unique($answers)), 0, 3));
// On a slow machine, a turn comes every 6 s.
$refused = count(preg_grep('/^Too many requests\. Try again in [1-6] s\.$/', $answers));
assertBetween(13 - floor((now() - $start) / 6), 13, $refused);
$prepare('another')->send()->expect($served[2])->result();

(new RsRateLimiter('page', 10, 60, backend: $dsn))->reset('eager');
$prepare('eager')->send()->expect($served[2])->result();
echo "ok\n";
?>
--EXPECT--
ok
