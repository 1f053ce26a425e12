<?php

/**
 * Everything in a back end's namespace. It creates nothing, and blocks nobody.
 *
 * Each entry has a 'name'. Locks and semaphores add 'holders', as RsLock::holders() gives them (with
 * 'permits' for a semaphore), and a count of 'waiters'. Atomics add 'value'. Tables and queues add the
 * keys of stats() and counts(). Rate limiters add how many 'keys' are not idle, and their 'size' in bytes.
 * 'servers' lists the Redis masters, with null for what an ACL hides.
 *
 * What cannot be read is listed in 'unreadable' alone, with its file, keys or set as 'location'. Its 'kind' is lock,
 * semaphore, atomic, table, queue or limiter; file for one that serves many names; or keys for all of a newer format.
 *
 * @param bool $holds false leaves out locks and semaphores, of which there may be very many
 * @return array{
 *     locks: list<array{name: string, waiters: int, holders: list<array{
 *         owner: ?string, pid: ?int, host: ?string, shared: bool, detached: bool, age: ?float, ttl: ?float,
 *     }>}>,
 *     semaphores: list<array{name: string, waiters: int, holders: list<array{
 *         owner: ?string, pid: ?int, host: ?string, shared: bool, detached: bool, age: ?float, ttl: ?float,
 *         permits: int,
 *     }>}>,
 *     atomics: list<array{name: string, value: int}>,
 *     tables: list<array{
 *         name: string, entries: int, size: ?int, used: ?int, evictions: ?int, maxValueSize: int, limit: ?int,
 *         hits: ?int, misses: ?int,
 *     }>,
 *     queues: list<array{name: string, ready: int, delayed: int, running: int, failed: int, oldestReadyAt: ?float}>,
 *     limiters: list<array{name: string, keys: int, size: ?int}>,
 *     servers: list<array{address: string, version: string, evictionPolicy: ?string, maxMemory: ?int}>,
 *     unreadable: list<array{
 *         name: string, kind: string, location: string, cause: 'damaged'|'newer'|'inaccessible', error: string,
 *     }>,
 * }
 */
function rsipc_inspect(#[SensitiveParameter] ?string $backend = null, bool $holds = true): array
{
}

/**
 * Deletes what rsipc_inspect() lists as damaged under this kind and name, with all that it held.
 * False, with nothing changed, for anything else: missing, sound, or of a newer format.
 */
function rsipc_remove_damaged(string $kind, string $name, #[SensitiveParameter] ?string $backend = null): bool
{
}

/**
 * Moves a queue's jobs to another back end, once those that are running have ended. Gives how many moved.
 *
 * @internal for `rsipc move`
 */
function rsipc_move_queue(
    string $name,
    #[SensitiveParameter] string $backend,
    #[SensitiveParameter] string $to,
    float $timeout,
): int {
}

/**
 * The signals that were ignored when the extension was loaded, as under nohup. PHP hides that from pcntl.
 *
 * @internal for `rsipc run` and the worker pool
 * @return list<int>
 */
function rsipc_ignored_signals(): array
{
}

/**
 * Makes every wait in this request alternate tries with $sleep($seconds), so that Fibers and
 * coroutines run meanwhile. Where PHP forbids a Fiber switch, waits still block. Null restores blocking.
 *
 * @param ?callable(float): mixed $sleep
 */
function rsipc_on_wait(?callable $sleep): void
{
}

/**
 * Ends all that this request holds, as the end of a request does. For servers whose worker outlives requests.
 *
 * The request is the calling Fiber or coroutine, or else the code outside all of them. Its bound holds are released,
 * its unanswered jobs go back, and a session that it opened with `session.save_handler = rsipc` is written and
 * closed. What a synchronized() or consume() in progress has stays, and so does the wait hook.
 */
function rsipc_end_request(): void
{
}
