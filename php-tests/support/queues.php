<?php

declare(strict_types=1);

use RsIpc\Tests\Child;

/** A process that has popped a job from the queue `jobs`, and acknowledges it with the line that it is sent. */
function spawnWorker(string $dsn, ?float $ttl = null): Child
{
    return spawn(function () use ($dsn, $ttl) {
        $job = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE, $ttl);
        say('working');
        try {
            $job->ack(hear());
            return true;
        } catch (RsLockLostException) {
            return false;
        }
    })->expect('working');
}

/** Counts that are not named must be 0. A broker need not know them all, and may take a moment. */
function assertCounts(RsQueue $queue, int $ready = 0, int $delayed = 0, int $running = 0, int $failed = 0): void
{
    $expected = compact('ready', 'delayed', 'running', 'failed');
    $counts = array_slice($queue->counts(), 0, 4);
    if (!backendHas('counts')) {
        $counts = array_filter($counts, is_int(...));
        $expected = array_intersect_key($expected, $counts + ['ready' => 0]);
        for ($end = now() + PATIENCE; $counts !== $expected && now() < $end; usleep(10_000)) {
            $counts = array_intersect_key($queue->counts(), $expected);
        }
    }
    assertSame($expected, $counts, 'counts');
}

/** Compares the fields of a job's status that are given by name. */
function assertStatus(RsQueue $queue, string $id, mixed ...$expected): void
{
    $status = $queue->status($id) ?? fail("job $id is unknown");
    foreach ($expected as $field => $value) {
        assertSame($value, $status[$field], "$field of job $id");
    }
}

/** @return list<mixed> the payloads of the ready jobs, which are acknowledged */
function drain(RsQueue $queue): array
{
    for ($payloads = []; $job = $queue->pop(0); $job->ack()) {
        $payloads[] = $job->payload();
    }
    return $payloads;
}

/** Pushes until the queue is full, and gives the number pushed. */
function fillQueue(RsQueue $queue, mixed $payload): int
{
    for ($pushed = 0; true; $pushed++) {
        try {
            $queue->push($payload);
        } catch (RsFullException) {
            return $pushed;
        }
    }
}

/** Bytes of the shm queue `jobs`, at an offset from docs/formats/queue.md. */
function queueBytes(string $dsn, int $offset, int $length): string
{
    return file_get_contents(folderOf($dsn) . '/jobs.queue', offset: $offset, length: $length);
}

/** A process that is stopped with the latch of the shm queue `jobs`, and has changed nothing. */
function spawnStoppedWriter(string $dsn): Child
{
    $writer = spawn(function () use ($dsn) {
        $queue = new RsQueue('jobs', size: 65536, backend: $dsn);
        say('writing');
        while (!$queue->forget('unknown')) {
            continue;
        }
    })->expect('writing');
    $writer->stopWhen(fn () => queueBytes($dsn, 512, 4) !== "\0\0\0\0", 'a stop in the latch');
    return $writer;
}
