--TEST--
No call goes to the old master because the Sentinel that knows better has gone or is silent
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

// Each Sentinel watches a server of its own, so the first never learns of the later epoch.
[$old, $new] = [RedisServer::start(), RedisServer::start()];
$watch = fn (RedisServer $master, int $epoch) => RedisServer::startSentinel(
    "sentinel monitor main 127.0.0.1 $master->port 2",
    "sentinel config-epoch main $epoch",
);
[$lagging, $leader] = [$watch($old, 1), $watch($new, 2)];
$dsn = "redis+sentinel://{$lagging->address()},{$leader->address()}/main" . redisOptions();
$queue = new RsQueue('mail', backend: $dsn);
$queue->push('first');
$leader->process->kill();
$queue->push('second');
assertSame([[], 2], [$old->keys(), $queue->counts()['ready']]);

// When all of them name an earlier epoch, they have been set up afresh.
$changes = ["127.0.0.1 $new->port" => "127.0.0.1 $old->port", 'config-epoch main 2' => 'config-epoch main 1'];
file_put_contents("$leader->folder/redis.conf", strtr(file_get_contents("$leader->folder/redis.conf"), $changes));
$leader->restart();
eventually(fn () => $queue->counts()['ready'] === 0, 'the Sentinels to be believed');

// One that announces a failover and then hangs may have promoted the replica.
$group = startSentinels();
$table = new RsSharedTable('cache', backend: $group->dsn(['timeout' => 2.5]));
eventually(function () use ($table, $group): bool {
    try {
        $table->get('key');
        $isHeard = str_contains($group->sentinels[0]->command('CLIENT', 'LIST'), ' sub=3 ');
        return $isHeard && $group->sentinels[0]->command('SENTINEL', 'FAILOVER', 'main') === 'OK';
    } catch (RuntimeException) {
        return false;
    }
}, 'a failover to start');
$group->sentinels[0]->command('PING');
$group->sentinels[0]->process->stop();
assertThrows(RsBackendException::class, fn () => $table->set('key', 1), 'failover');
assertSame([], $group->master->keys());
// It is not waited for without end.
eventually(function () use ($table): bool {
    try {
        return $table->get('key') === null;
    } catch (RsBackendException) {
        return false;
    }
}, 'calls to go on');
echo "ok\n";
?>
--EXPECT--
ok
