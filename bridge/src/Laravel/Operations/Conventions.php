<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Operations;

use RsIpc\Laravel\Cache\Locks;
use RsIpc\Laravel\StockPrefix;
use RsIpc\Operations\Conventions as BaseConventions;
use RsIpc\Operations\FailedJobStore;
use RsIpc\Support\Names;

/** @internal What the drivers call an application's locks, tables and queues in one namespace. */
final class Conventions extends BaseConventions
{
    /** Starts the name of each queue. A connection's prefix and a colon follow. */
    public const QUEUE = 'laravel-queue:';

    /**
     * @param list<Locks> $locks of each store
     * @param list<string> $cachePrefixes
     * @param list<string> $queuePrefixes whole, as in laravel-queue:shop:
     * @param list<string> $queues
     */
    public function __construct(
        private readonly array $locks,
        private readonly array $cachePrefixes,
        private readonly array $queuePrefixes,
        array $queues,
        private readonly ?FailedJobStore $failedJobs,
    ) {
        parent::__construct($queues);
    }

    public function command(string $name): string
    {
        return "php artisan rsipc:$name";
    }

    public function lockPrefixes(): array
    {
        // Where it has no store, an empty list would claim the locks of every other application.
        return array_values(array_unique(array_column($this->locks, 'prefix') ?: $this->queuePrefixes));
    }

    public function label(string $kind, string $name): ?string
    {
        if ($kind === 'table') {
            $parts = explode(':', $name, 2);
            $isOthers = str_starts_with($name, 'laravel-') && !in_array($parts[1] ?? null, $this->cachePrefixes, true);
            return $isOthers ? null : $name;
        }
        $prefixes = $kind === 'lock' ? $this->lockPrefixes() : array_values(array_unique($this->queuePrefixes));
        foreach ($prefixes as $prefix) {
            if (str_starts_with($name, $prefix)) {
                // Among several prefixes, a short name would not say which is meant.
                return count($prefixes) === 1 && $name !== $prefix ? substr($name, strlen($prefix)) : $name;
            }
        }
        return $kind === 'queue' && (str_starts_with($name, self::QUEUE) || $name === StockPrefix::NAME) ? null : $name;
    }

    public function names(string $kind, string $given): array
    {
        $names = $this->label($kind, $given) === null ? [] : [$given];
        foreach ($kind === 'queue' ? $this->queuePrefixes : [] as $prefix) {
            $names[] = $prefix . $given;
        }
        foreach ($kind === 'lock' ? $this->locks : [] as $locks) {
            // A long name is listed shortened, and may be given either way.
            array_push($names, $locks->fullName($given), substr($locks->prefix . $given, 0, Names::MAX_NAME));
        }
        return $names;
    }

    public function failedJobs(): ?FailedJobStore
    {
        return $this->failedJobs;
    }
}
