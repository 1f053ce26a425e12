<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Operations;

use RsIpc\Operations\Conventions as BaseConventions;
use RsIpc\Operations\FailedJobStore;
use RsIpc\Support\Names;

/** @internal What the bundle calls an application's locks and queues in one namespace. */
final class Conventions extends BaseConventions
{
    /** @param array<array-key, string> $transports the queue of each, by its name */
    public function __construct(private readonly array $transports, private readonly ?FailedJobStore $failedJobs)
    {
        parent::__construct(array_values(array_unique($transports)));
    }

    public function command(string $name): string
    {
        return "bin/console rsipc:$name";
    }

    public function names(string $kind, string $given): array
    {
        return match ($kind) {
            'lock' => [substr($given, 0, Names::MAX_NAME), Names::fit($given, Names::MAX_NAME)],
            'queue' => [$given, $this->transports[$given] ?? $given],
            'table' => [$given],
        };
    }

    public function failedJobs(): ?FailedJobStore
    {
        return $this->failedJobs;
    }
}
