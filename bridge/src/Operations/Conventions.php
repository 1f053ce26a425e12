<?php

declare(strict_types=1);

namespace RsIpc\Operations;

/** @internal How an application uses a namespace. Without a framework, every name stands for itself. */
class Conventions
{
    /** @param list<string> $queues those that are known to be used, as the back end names them */
    public function __construct(public readonly array $queues = [])
    {
    }

    /** What an operator types to run this one of our commands. */
    public function command(string $name): string
    {
        return "rsipc $name";
    }

    /** @return list<string> of the application's locks. With none, all are. */
    public function lockPrefixes(): array
    {
        return [];
    }

    /**
     * The application's own name for what the back end lists. Null for another application's.
     *
     * @param 'lock'|'table'|'queue' $kind
     */
    public function label(string $kind, string $name): ?string
    {
        return $name;
    }

    /**
     * What the back end may call the thing that an operator has named.
     *
     * @param 'lock'|'table'|'queue' $kind
     * @return list<string>
     */
    public function names(string $kind, string $given): array
    {
        return [$given];
    }

    public function failedJobs(): ?FailedJobStore
    {
        return null;
    }
}
