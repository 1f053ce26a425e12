<?php

declare(strict_types=1);

namespace RsIpc\Operations;

/**
 * Where a framework keeps the jobs that have failed. Queues are named as the back end names them.
 *
 * @internal
 * @psalm-import-type Job from Jobs
 */
interface FailedJobStore
{
    /** @return array<array-key, int> by queue */
    public function counts(): array;

    /** Whether the jobs that wait in this queue are themselves the failed ones. */
    public function isKeptIn(string $queue): bool;

    /** @return list<Job> */
    public function page(string $queue, int $limit, ?string $after): array;

    public function requeue(string $queue, string $id): bool;

    public function forget(string $queue, string $id): bool;
}
