<?php

/**
 * Lets $limit through in every $per seconds for each key, evenly, in bursts of up to $burst. The algorithm is GCRA.
 * Where a back end has no room to record a call, that call throws: it is never let through.
 */
final class RsRateLimiter
{
    /**
     * @param string $name 1 to 1,024 bytes
     * @param ?int $burst how much an idle key may take at once; null for $limit. With 1, no stretch of $per seconds
     *     has more than $limit.
     * @param ?string $backend a DSN; null for the INI setting rsipc.backend
     */
    public function __construct(
        string $name,
        int $limit,
        float $per,
        ?int $burst = null,
        #[SensitiveParameter] ?string $backend = null,
    ) {
    }

    /**
     * Never waits. A refused attempt costs nothing.
     *
     * @param int $cost up to the burst. 0 only looks, and tells whether a cost of 1 would pass.
     * @return array{allowed: bool, remaining: int, retryAfter: float, resetAfter: float} what could pass right after
     *     this call, the seconds until a refused one would, and those until the key has its whole burst again
     * @throws RsFullException
     */
    public function attempt(string $key = '', int $cost = 1): array
    {
    }

    /**
     * Books the next free turn, and waits for it.
     *
     * @throws RsTimeoutException at once, with nothing taken, if that turn lies past the timeout
     * @throws RsFullException
     */
    public function acquire(string $key = '', int $cost = 1, ?float $timeout = null): void
    {
    }

    /** Gives the key its whole burst again. */
    public function reset(string $key = ''): void
    {
    }

    /** Resets every key, and frees the memory. Objects that are still open go on. */
    public function destroy(): void
    {
    }
}
