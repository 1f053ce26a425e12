<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Session\Middleware\StartSession;
use Illuminate\Support\Str;
use RsIpc\Laravel\Backend;
use RsIpc\Laravel\Blame;
use RsIpc\Support\Callers;
use RsIpc\Support\Names;
use RsLock;
use Throwable;

/**
 * The locks of one store: where they are, what they are called there, and which are bound.
 *
 * @internal
 */
final class Locks
{
    /** These release a lock in the process that took it. An application may use the same names and not do so. */
    private const BOUND_CALLERS = [
        StartSession::class,
        WithoutOverlapping::class,
        'Illuminate\Console\CacheCommandMutex',
    ];

    public readonly string $prefix;

    /** @param list<string> $boundPrefixes */
    public function __construct(
        public readonly Backend $backend,
        string $prefix,
        private readonly array $boundPrefixes,
        private readonly int $maxName,
    ) {
        // Short enough to survive the shortening of a whole name.
        $this->prefix = Names::fit($prefix, $maxName - Names::HASH_LENGTH);
    }

    /** @param bool|null $bound null leaves it to the name and the caller */
    public function lock(string $name, int|float $seconds = 0, ?string $owner = null, ?bool $bound = null): Lock
    {
        $bound ??= Str::startsWith($name, $this->boundPrefixes)
            || in_array(Callers::firstOutside(__NAMESPACE__, 'Illuminate\Cache\\'), self::BOUND_CALLERS, true);
        $backend = $this->backend;
        return new Lock($this->fullName($name), $seconds, $owner, $bound, $backend->dsn(), $backend->setting);
    }

    /** The name that the back end knows. */
    public function fullName(string $name): string
    {
        return Names::fit($this->prefix . $name, $this->maxName);
    }

    public function flush(): void
    {
        $dsn = $this->backend->dsn()->reveal();
        try {
            foreach (rsipc_inspect($dsn)['locks'] as ['name' => $name]) {
                if (str_starts_with($name, $this->prefix)) {
                    (new RsLock($name, backend: $dsn))->forceRelease();
                }
            }
        } catch (Throwable $error) {
            throw (new Blame($this->backend->setting))->annotate($error);
        }
    }
}
