--TEST--
1,500 jobs, 60 killed workers and a crash of RabbitMQ lose no confirmed job
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

const JOBS = 1500;
const KILLS = 60;

$server = RsIpc\Tests\RabbitMq::start();
[$dsn, $record] = [$server->dsn(), shmDsn()];
$done = new RsSharedTable('done', backend: $record);
$queue = new RsQueue('jobs', maxAttempts: null, backend: $dsn);
// These fall due around the crash, or while the broker is down.
$push = fn (int $number) => $queue->push($number, delay: $number % 10 === 0 ? $number / 500 : 0);
$work = function () use ($dsn, $record) {
    ini_set('error_log', '/dev/null');
    [$queue, $done] = [new RsQueue('jobs', backend: $dsn), new RsSharedTable('done', backend: $record)];
    $queue->consume(function (RsJob $job) use ($done) {
        if ($job->payload() % 7 === 0 && $job->attempts() === 1) {
            return $job->retry(0.125);
        }
        usleep(2000);
        $done->set("{$job->payload()}", true);
    });
};

// These only wait through the crash, which must not cost their one attempt.
$once = new RsQueue('once', maxAttempts: 1, backend: $dsn);
array_map($once->push(...), ['runs', 'kills']);

$workers = [spawn($work), spawn($work), spawn($work)];
foreach (array_chunk(range(1, JOBS), JOBS / KILLS) as $round => $numbers) {
    array_map($push, $numbers);
    if ($round === KILLS / 2) {
        $server->restart();
    }
    array_shift($workers)->kill();
    $workers[] = spawn($work);
}
eventually(fn () => count($done) === JOBS, 'every job');
assertSame([], $queue->failed());

$job = $once->pop(PATIENCE);
assertSame(['runs', 1], [$job->payload(), $job->attempts()]);
spawn(function () use ($dsn) {
    $job = (new RsQueue('once', backend: $dsn))->pop(PATIENCE);
    say($job->payload());
    hear();
})->expect('kills')->kill();
eventually(fn () => assertSame(null, $once->pop(0)) ?? count($once->failed()) === 1, 'a later death to count');
echo "ok\n";
?>
--EXPECT--
ok
