--TEST--
Once any Sentinel names a new master, no call, renewal or subscription goes to the old one
--FILE--
<?php

use RsIpc\Tests\RedisSentinels;

require __DIR__ . '/../support/bootstrap.php';

// The second allows too little to hear of a failover in time, or to compare the Sentinels' epochs.
foreach ([null, ['+sentinel|get-master-addr-by-name', '+subscribe', '&+switch-master']] as $rules) {
    // Sentinels that cannot publish never meet, so the first does not learn what the second does.
    $group = new RedisSentinels(serverConfig: $rules ? [] : ['user default on nopass ~* &* +@all -publish']);
    $dsn = $group->dsn(['lease' => 4 * REDIS_LEASE]);
    if ($rules) {
        foreach ($group->sentinels as $sentinel) {
            $sentinel->command('ACL', 'SETUSER', 'app', 'on', '>secret', 'resetchannels', ...$rules);
        }
        $dsn .= '&sentinel_user=app&sentinel_password=secret';
    }
    $idle = [];
    foreach ([0, 1] as $number) {
        $idle[] = spawn(function () use ($dsn, $number) {
            $queue = new RsQueue('mail', backend: $dsn);
            $calls = [fn () => canAcquire($dsn, 'job'), fn () => $queue->push('letter') !== ''];
            say((int) $calls[$number]());
            hear();
            return $calls[$number]();
        })->expect('1');
    }
    $holder = spawnHolder($dsn, 'renewed');
    $waiter = spawnWaiter($dsn, 'renewed');
    awaitWaiters($dsn, 'renewed', 1);
    $busy = spawn(function () use ($dsn, $rules) {
        [$queue, $stop] = [new RsQueue('busy', backend: $dsn), new RsAtomic('stop', backend: $dsn)];
        $queue->push('letter');
        say('started');
        for ($pushed = 1; $stop->get() === 0; usleep(5000)) {
            try {
                $queue->push('letter', id: "letter $pushed");
                $pushed++;
            } catch (RsBackendException $refusal) {
                assertTrue($rules !== null && $refusal->mayHaveRun(), $refusal->getMessage());
            }
        }
        return $pushed;
    })->expect('started');
    $table = new RsSharedTable('cache', backend: $dsn);
    $table->setMany(array_fill(0, 3000, 1));
    $entries = $table->getIterator();
    $entries->rewind();

    $old = $group->master;
    $group->promote(leader: 1);
    $old->command('CONFIG', 'RESETSTAT');

    $newcomer = spawnHolder($dsn, 'job');
    assertSame([false, true], array_map(fn ($client) => $client->send()->result(), $idle));
    assertSame(2, $group->master->command('ZCARD', 'rsipc:v1:queue:{mail}:waiting'));
    for ($count = 0; $entries->valid(); $entries->next()) {
        $count++;
    }
    assertSame(3000, $count);
    (new RsAtomic('stop', backend: $dsn))->set(1);
    assertSame($busy->result(), $group->master->command('ZCARD', 'rsipc:v1:queue:{busy}:waiting'));

    $end = fn () => $group->master->command('PTTL', 'rsipc:lock:renewed') + 1000 * now();
    $before = $end();
    eventually(fn () => $end() > $before + 500, 'a renewal on the new master');
    awaitWaiters($dsn, 'renewed', 1);
    assertTrue($holder->send()->result() && $waiter->expect('held')->send()->result());
    assertTrue($newcomer->send()->result());
    assertSame([0, 0, 0], array_map($old->calls(...), ['evalsha', 'scan', 'get']));
}

// A silent Sentinel holds nobody up for good.
$group->sentinels[0]->process->stop();
assertTrue(canAcquire($group->dsn(['timeout' => 4]), 'job'));
echo "ok\n";
?>
--EXPECT--
ok
