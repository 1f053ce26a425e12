<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Error;
use Exception;
use ReflectionProperty;
use RsBackendException;
use RsFullException;
use RsUnsupportedException;
use Throwable;
use ValueError;

/**
 * The extension's errors speak of its own arguments. This adds which of Laravel's settings is behind them.
 *
 * @internal
 */
final class Blame
{
    /**
     * @param string $backend the setting that gave the DSN
     * @param string|null $size the setting that gave a size, if one did
     */
    public function __construct(public readonly string $backend, private readonly ?string $size = null)
    {
    }

    /**
     * @template T of Throwable
     * @param T $error
     * @return T the same object, so that its class, trace and mayHaveRun() stay
     */
    public function annotate(Throwable $error): Throwable
    {
        $advice = $this->adviceFor($error);
        if ($advice !== null && !str_ends_with($error->getMessage(), $advice)) {
            $message = new ReflectionProperty($error instanceof Error ? Error::class : Exception::class, 'message');
            $message->setValue($error, rtrim($error->getMessage(), '.') . ". $advice");
        }
        return $error;
    }

    private function adviceFor(Throwable $error): ?string
    {
        $isAbout = static fn (string $word): bool
            => $error instanceof ValueError && str_contains($error->getMessage(), $word);
        $dsn = "In Laravel, the DSN comes from $this->backend.";
        return match (true) {
            $error instanceof RsBackendException, $error instanceof RsUnsupportedException, $isAbout('DSN') => $dsn,
            $error instanceof RsFullException => $this->size === null
                ? $dsn
                : "In Laravel, the size comes from $this->size, and the DSN from $this->backend.",
            $isAbout('($size)') => "In Laravel, the size comes from $this->size.",
            default => null,
        };
    }
}
