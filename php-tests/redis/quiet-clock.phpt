--TEST--
A queue remembers its time for as long as it has a job, however quiet it is, and no longer
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$queue = new RsQueue('mail', keep: 0, backend: $server->dsn(['lease' => 1000]));
$stem = 'rsipc:v1:queue:{mail}';

$queue->push('first', id: 'z');
$server->command('SET', 'quiet', 1, 'PX', 1500);
eventually(fn () => $server->command('EXISTS', 'quiet') === 0, 'a quiet time to pass');
// Each time that is still on record is moved ahead, which is how it looks after the clock stepped back.
$server->command('SET', "$stem:clock", $server->command('ZINCRBY', "$stem:waiting", 500_000_000, 'z'), 'XX');
assertSame('ready', $queue->status('z')['state']);
$queue->push('second', id: 'y');
$queue->push('third', id: 'x');
for ($payloads = []; $job = $queue->pop(0); $job->ack()) {
    $payloads[] = $job->payload();
}
assertSame(['first', 'second', 'third'], $payloads);
assertSame(["$stem:totals"], $server->keys());
assertBetween(1, 7 * 86_400, $server->command('TTL', "$stem:totals"));

$id = $queue->push('bounces');
$queue->pop(0)->fail('bounced');
assertSame(-1, $server->command('PTTL', "$stem:clock"));
assertTrue($queue->forget($id));
assertSame(["$stem:totals"], $server->keys());
assertBetween(1, 7 * 86_400, $server->command('TTL', "$stem:totals"));

$queue = new RsQueue('mail', backend: $server->dsn());
$id = $queue->push('letter');
$queue->pop(0)->ack();
$queue->push('letter', id: $id);
assertSame(["$stem:done", "$stem:kept", "$stem:totals"], $server->keys());
echo "ok\n";
?>
--EXPECT--
ok
