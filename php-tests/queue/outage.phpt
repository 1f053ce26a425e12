--TEST--
A worker outlasts a restart of Redis and a stopped writer: in its answer, its progress and its next pop
--FILE--
<?php

use RsIpc\Tests\Child;
use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

/** Consumes three jobs, and reports progress on the second. It logs to $log. */
function spawnConsumer(string $dsn, string $log): Child
{
    return spawn(function () use ($dsn, $log) {
        ini_set('error_log', $log);
        return (new RsQueue('jobs', size: 65536, backend: $dsn))->consume(function (RsJob $job) {
            say($job->payload());
            hear();
            $job->payload() === 'progress' && $job->progress(0.5);
            return $job->attempts();
        }, maxJobs: 3);
    });
}

/** @param Closure(): Closure $interrupt starts an outage, and gives what ends it */
function assertOutlasts(string $dsn, Closure $interrupt): void
{
    $queue = new RsQueue('jobs', size: 65536, backend: $dsn);
    touch($log = tempPath());
    $awaitLog = fn (string $text) => eventually(fn () => str_contains(file_get_contents($log), $text), $text);
    $worker = spawnConsumer($dsn, $log);
    foreach (['answer', 'progress'] as $step) {
        $queue->push($step, id: $step);
        $worker->expect($step);
        $restore = $interrupt();
        $worker->send();
        $awaitLog("the job \"$step\" in the queue \"jobs\" waits");
        $restore();
        assertSame(1, $queue->await($step, PATIENCE), 'the attempt that finished it');
    }
    file_put_contents($log, '');
    $restore = $interrupt();
    $awaitLog('a worker waits');
    $restore();
    $queue->push('next');
    assertSame(3, $worker->expect('next')->send()->result());
}

$server = RedisServer::start('appendonly yes', 'appendfsync always');
assertOutlasts($server->dsn(['lease' => PATIENCE]), function () use ($server) {
    $server->process->kill();
    return $server->restart(...);
});

// On shm a sleeping worker needs the latch only once it has a reason to look, so it is not left to sleep.
$dsn = shmDsn() . '?timeout=0.05';
$queue = new RsQueue('jobs', size: 65536, backend: $dsn);
ini_set('error_log', tempPath());
$stopWriterUntilRetry = function () use ($dsn) {
    $writer = spawnStoppedWriter($dsn);
    rsipc_on_wait(function () use ($writer) {
        if (str_contains((string) @file_get_contents(ini_get('error_log')), 'waits for its back end')) {
            rsipc_on_wait(null);
            unlink(ini_get('error_log'));
            $writer->kill();
        }
    });
};
$id = $queue->push('once');
assertSame(1, $queue->consume($stopWriterUntilRetry, maxJobs: 1));
assertStatus($queue, $id, state: 'done', attempts: 1);
$queue->push('next');
$stopWriterUntilRetry();
$queue->pop(PATIENCE)->ack();

// The retries end with the job's ttl, or with its lease.
$queue->push('stalls');
$job = $queue->pop(0, ttl: 0.1);
$writer = spawnStoppedWriter($dsn);
assertThrows(RsLockLostException::class, $job->ack(...), 'ttl', 'stopped');
$writer->kill();

$queue = new RsQueue('jobs', backend: $server->dsn(['lease' => 1]));
$queue->push('lapses');
$job = $queue->pop(0);
$server->process->kill();
assertThrows(RsLockLostException::class, $job->ack(...), 'lease', 'Cannot connect');

// An outage is never "no job", a DSN that has never worked is not waited for, and nor is a refusal.
assertThrows(RsBackendException::class, fn () => $queue->pop(0.05), 'Cannot connect');
assertThrows(RsBackendException::class, (new RsQueue('jobs', backend: $server->dsn()))->pop(...), 'Cannot connect');
$server->restart();
$server->command('ACL', 'SETUSER', 'default', '-evalsha');
assertThrows(RsBackendException::class, $queue->pop(...), 'NOPERM');
echo "ok\n";
?>
--EXPECT--
ok
