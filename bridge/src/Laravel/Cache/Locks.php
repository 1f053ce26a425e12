<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Support\Str;
use RsIpc\Support\Names;
use RsLock;

/**
 * The locks of one store: where they are, what they are called there, and which are bound.
 *
 * @internal
 */
final class Locks
{
    private readonly string $prefix;

    /** @param list<string> $boundPrefixes */
    public function __construct(
        private readonly string $backend,
        string $prefix,
        private readonly array $boundPrefixes,
        private readonly int $maxName,
    ) {
        // Short enough to survive the shortening of a whole name.
        $this->prefix = Names::fit($prefix, $maxName - Names::HASH_LENGTH);
    }

    /** @param bool|null $bound null leaves it to the name */
    public function lock(string $name, int|float $seconds = 0, ?string $owner = null, ?bool $bound = null): Lock
    {
        return new Lock(
            Names::fit($this->prefix . $name, $this->maxName),
            $seconds,
            $owner,
            $bound ?? Str::startsWith($name, $this->boundPrefixes),
            $this->backend,
        );
    }

    public function flush(): void
    {
        foreach (rsipc_inspect($this->backend)['locks'] as ['name' => $name]) {
            if (str_starts_with($name, $this->prefix)) {
                (new RsLock($name, backend: $this->backend))->forceRelease();
            }
        }
    }
}
