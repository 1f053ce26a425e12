<?php

declare(strict_types=1);

namespace RsIpc\Cache;

use Closure;
use Exception;
use Psr\Log\LoggerInterface;
use RsSharedTable;
use ValueError;

/**
 * A table as a cache. The PSRs ask that a failing cache not fail the application, so here a failure is logged,
 * and is then a miss or false.
 *
 * @internal
 */
final class Storage
{
    public function __construct(private readonly RsSharedTable $table, private readonly ?LoggerInterface $logger)
    {
    }

    /**
     * @param list<string> $keys
     * @return array<array-key, mixed> the hits
     */
    public function read(array $keys): array
    {
        // An object whose class has gone is not what was stored.
        return array_filter(
            $this->attempt('read', fn (): array => $this->table->getMany($keys)) ?? [],
            static fn (mixed $value): bool => !$value instanceof \__PHP_Incomplete_Class,
        );
    }

    public function has(string $key): bool
    {
        return $this->attempt('read', fn (): bool => $this->table->has($key)) ?? false;
    }

    /** @param array<array-key, mixed> $values */
    public function write(array $values, ?float $ttl): bool
    {
        $isSaved = ($ttl === null || $ttl > 0) && $this->attempt('write', function () use ($values, $ttl): bool {
            $this->table->setMany($values, $ttl);
            return true;
        });
        if ($isSaved) {
            return true;
        }
        // Whether the new values have expired or were refused, the old ones are out of date.
        return $this->delete(array_map(strval(...), array_keys($values))) && $ttl !== null && $ttl <= 0;
    }

    /** @param list<string> $keys */
    public function delete(array $keys): bool
    {
        return $this->attempt('delete', fn (): array => array_map($this->table->delete(...), $keys)) !== null;
    }

    public function clear(): bool
    {
        return $this->attempt('clear', function (): bool {
            $this->table->clear();
            return true;
        }) ?? false;
    }

    /**
     * @template T
     * @param Closure(): T $action
     * @return T|null
     */
    private function attempt(string $verb, Closure $action): mixed
    {
        try {
            return $action();
        } catch (Exception | ValueError $failure) {
            $message = "rsipc: the cache could not $verb: {$failure->getMessage()}";
            if ($this->logger === null) {
                error_log($message);
            } else {
                $this->logger->warning($message, ['exception' => $failure]);
            }
            return null;
        }
    }
}
