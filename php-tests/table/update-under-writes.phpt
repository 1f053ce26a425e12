--TEST--
Plain writes yield to an update() that they keep overtaking, and not for long if it is killed or stopped
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$table = new RsSharedTable('t', backend: $dsn);
foreach (['set', 'increment', 'setMany'] as $method) {
    $table->setMany(['key' => 0, 'stop' => false]);
    $writer = spawn(function () use ($dsn, $method) {
        $table = new RsSharedTable('t', backend: $dsn);
        say('writing');
        for ($writes = 1; !$table->get('stop'); $writes++) {
            match ($method) {
                'set' => $table->set('key', -$writes),
                'increment' => $table->increment('key'),
                'setMany' => $table->setMany(['key' => -$writes]),
            };
            usleep(200);
        }
        return $writes - 1;
    })->expect('writing');
    for ($i = 0; $i < 3; $i++) {
        $table->update('key', function (int $seen) {
            usleep(10_000);
            return $seen + 1_000_000;
        });
    }
    $table->set('stop', true);
    $writes = $writer->result();
    $method === 'increment' && assertSame($writes + 3_000_000, $table->get('key'));
}

foreach (['stop', 'kill'] as $ending) {
    $updater = spawn(function () use ($dsn) {
        $table = new RsSharedTable('t', backend: $dsn);
        $tries = 0;
        $table->update('key', function () use ($table, &$tries) {
            $table->set('key', ++$tries);
            if ($tries === 6) {
                usleep(300_000);
            } elseif ($tries === 7) {
                say(hrtime(true));
                hear();
            }
        });
    });
    $marked = $updater->number();
    $updater->$ending();
    $table->set('key', 'written');
    assertBetween(0.3, INF, (hrtime(true) - $marked) / 1e9, 'the wait of a write');
    assertSame('written', $table->get('key'));
}
echo "ok\n";
?>
--EXPECT--
ok
