<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Closure;
use Illuminate\Container\Container;
use Illuminate\Queue\Failed\FailedJobProviderInterface;
use Throwable;

/**
 * Laravel's record of failed jobs, as far as it decides when a job may leave its queue.
 *
 * @internal
 */
final class FailedJobs
{
    public function __construct(private readonly Container $container)
    {
    }

    /** False too when that cannot be told. */
    public function has(?string $uuid): bool
    {
        try {
            /** @var FailedJobProviderInterface $provider */
            $provider = $this->container->make('queue.failer');
            $record = $uuid === null ? null : $provider->find($uuid);
        } catch (Throwable) {
            return false;
        }
        // A provider with numeric ids may take the digits that a UUID starts with for one.
        return $uuid !== null && str_contains((string) ($record->payload ?? ''), $uuid);
    }

    /** A record that is made inside the job's own transaction, as at a timeout, is lost if that never commits. */
    public function onceCommitted(Closure $action): void
    {
        Transactions::afterCommit($this->container, $action);
    }
}
