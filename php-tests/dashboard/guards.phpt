--TEST--
The dashboard wants its token, and refuses forged and cross-site requests
--FILE--
<?php

use RsIpc\Tests\Dashboard;

require __DIR__ . '/../support/bootstrap.php';

$queue = new RsQueue('jobs', backend: $dsn = shmDsn());
$queue->push('a secret', id: 'a');
$dashboard = new Dashboard($dsn);
$list = ['read' => 'jobs', 'queue' => 'jobs', 'state' => 'ready'];
$forget = ['do' => 'forget', 'queue' => 'jobs', 'id' => 'a'];
$port = $dashboard->port;

$refused = [
    [401, ['X-Rsipc-Token' => null]],
    [401, ['X-Rsipc-Token' => '']],
    [401, ['X-Rsipc-Token' => strrev($dashboard->token)]],
    [403, ['Host' => "evil.example:$port", 'Origin' => "http://evil.example:$port"]],
    [403, ['Host' => "127.0.0.1.evil.example:$port"]],
    [403, ['Host' => null]],
    [403, ['Origin' => 'http://evil.example']],
    [403, ['Origin' => 'http://127.0.0.1:1']],
    [403, ['Origin' => 'null']],
    [403, ['Sec-Fetch-Site' => 'cross-site']],
    [403, ['Sec-Fetch-Site' => 'same-site']],
];
foreach ($refused as [$expected, $headers]) {
    foreach (['GET' => $list, 'POST' => $forget, 'OPTIONS' => $forget] as $method => $parameters) {
        [$status, $head, $body] = $dashboard->ask($method, $parameters, $headers);
        assertSame($expected, $status, "$method with " . json_encode($headers));
        assertFalse(str_contains($body, 'a secret') || stripos($head, 'Access-Control') !== false);
    }
}
assertSame(403, $dashboard->ask('POST', $forget, ['X-Requested-With' => null])[0], 'a form');
assertSame(400, $dashboard->ask('GET', $forget)[0], 'an action by GET');
assertSame(405, $dashboard->ask('DELETE', $forget)[0]);
assertCounts($queue, ready: 1);

// Anyone gets the page, and no more, whatever they ask for.
$stranger = ['X-Requested-With' => null, 'X-Rsipc-Token' => null];
[$status, $head, $page] = $dashboard->ask('GET', $list, $stranger + ['Sec-Fetch-Site' => 'cross-site']);
assertSame(200, $status);
assertFalse(str_contains($page, 'a secret') || str_contains($page, $dashboard->token) || str_contains($page, $dsn));
foreach (['/composer.json', '/../../../etc/passwd', '/router.php'] as $path) {
    assertTrue(str_ends_with(stream_get_contents($dashboard->send('GET', [], $stranger, $path)), $page), $path);
}
foreach (["default-src 'none'", "frame-ancestors 'none'", "script-src 'sha256-", 'nosniff', 'no-store'] as $part) {
    assertContains($part, $head);
}
assertFalse(str_contains($head, 'unsafe-') || str_contains($head, 'Set-Cookie'));

// The end of an SSH tunnel has another port.
$tunnel = ['Host' => 'localhost:9', 'Origin' => 'http://localhost:9'];
assertContains('a secret', $dashboard->ask('GET', $list, $tunnel)[2]);

assertSame(400, $dashboard->ask('GET', ['state' => 'late'] + $list)[0]);
assertSame(400, $dashboard->ask('GET', ['after' => 'nonsense'] + $list)[0]);
assertSame(404, $dashboard->ask('GET', ['ns' => '1'] + $list)[0]);
assertContains('must be text', $dashboard->ask('GET', ['read[]' => 'jobs'])[2]);
assertSame(200, $dashboard->ask('POST', $forget, $tunnel)[0]);
assertCounts($queue);
echo "ok\n";
?>
--EXPECT--
ok
