<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

use Closure;

/** @internal In place of an @, in spite of which an application's error handler may throw. */
final class Quietly
{
    /**
     * @template T
     * @param Closure(): T $call may warn, and its result tells of the failure
     * @return T
     */
    public static function call(Closure $call): mixed
    {
        set_error_handler(static fn (): bool => true);
        try {
            return $call();
        } finally {
            restore_error_handler();
        }
    }
}
