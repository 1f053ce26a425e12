<?php

/**
 * Everything in a back end's namespace. It creates nothing, and blocks nobody.
 *
 * Each entry has a 'name'. Locks and semaphores add 'holders', as RsLock::holders() gives them (with 'permits' for a
 * semaphore), a count of 'waiters', and in 'waiting' who they are, the longest first. 'totals' covers all that match,
 * listed or not: 'withoutTtl' counts detached holds that never end by themselves, and 'others' the locks that were
 * left out for their prefix. Atomics add 'value', and tables the keys of stats().
 *
 * Queues add the keys of stats(), with the 'limit' that the latest pushes were under, and 'fill', the share of it that
 * is used. 'workers' counts the live processes that have called pop() or consume() on an object that they still have.
 * 'durable' says whether jobs outlast a restart of the machine or server. Rate limiters add how many 'keys' are not
 * idle, and their 'size' in bytes. 'servers' lists the Redis masters or brokers. In 'storage', 'free' is the bytes
 * that new data may still take. Null is always what the back end does not tell, or no limit.
 *
 * What cannot be read is listed in 'unreadable' alone, with its file, keys or set as 'location'. Its 'kind' is lock,
 * semaphore, atomic, table, queue or limiter; file for one that serves many names; or keys for all of a newer format.
 *
 * @param bool $holds false leaves out locks and semaphores, of which there may be very many
 * @param string $filter only names that contain this text
 * @param ?int $limit lists at most so many locks, and so many semaphores: the most awaited first, and then the oldest.
 *     Null lists all, by name.
 * @param ?list<string> $lockPrefixes only locks whose names start with one of these
 * @param ?list<string> $queues names to ask a broker about, since it may be unable to list its queues
 * @param bool $estimate lets a large Redis answer quickly: from the awaited locks and a sample of the others, and from
 *     the names that this process found a few calls ago
 * @return array{
 *     locks: list<array{
 *         name: string, waiters: int, waiting: list<array{pid: ?int, host: ?string, age: ?float}>,
 *         holders: list<array{
 *             owner: ?string, pid: ?int, host: ?string, shared: bool, detached: bool, age: ?float, ttl: ?float,
 *         }>,
 *     }>,
 *     semaphores: list<array{
 *         name: string, waiters: int, waiting: list<array{pid: ?int, host: ?string, age: ?float}>,
 *         holders: list<array{
 *             owner: ?string, pid: ?int, host: ?string, shared: bool, detached: bool, age: ?float, ttl: ?float,
 *             permits: int,
 *         }>,
 *     }>,
 *     atomics: list<array{name: string, value: int}>,
 *     tables: list<array{
 *         name: string, entries: int, size: ?int, used: ?int, evictions: ?int, maxValueSize: int, limit: ?int,
 *         hits: ?int, misses: ?int,
 *     }>,
 *     queues: list<array{
 *         name: string, ready: int, delayed: ?int, running: ?int, failed: ?int, oldestReadyAt: ?float, paused: ?bool,
 *         size: ?int, used: ?int, limit: ?int, pushed: ?int, started: ?int, done: ?int, retried: ?int, failures: ?int,
 *         waitTime: ?float, runTime: ?float, fill: ?float, workers: ?int, durable: ?bool,
 *     }>,
 *     limiters: list<array{name: string, keys: int, size: ?int}>,
 *     servers: list<array{address: string, version: string, evictionPolicy: ?string, maxMemory: ?int}>,
 *     unreadable: list<array{
 *         name: string, kind: string, location: string, cause: 'damaged'|'newer'|'inaccessible', error: string,
 *     }>,
 *     namespace: array{dsn: string, scheme: string, location: string, capabilities: list<string>},
 *     storage: list<array{kind: 'memory'|'disk'|'redis', location: string, used: int, limit: ?int, free: ?int}>,
 *     totals: array{
 *         locks: array{
 *             names: int, holders: int, waiters: int, detached: int, withoutTtl: int, oldest: ?float, others: int,
 *             estimated: bool,
 *         },
 *         semaphores: array{
 *             names: int, holders: int, waiters: int, detached: int, withoutTtl: int, oldest: ?float, others: int,
 *             estimated: bool,
 *         },
 *     },
 * }
 */
function rsipc_inspect(
    #[SensitiveParameter] ?string $backend = null,
    bool $holds = true,
    string $filter = '',
    ?int $limit = null,
    ?array $lockPrefixes = null,
    ?array $queues = null,
    bool $estimate = false,
): array {
}

/**
 * Names a namespace, and touches nothing. 'dsn' has no password, and 'location' is the same for all DSNs that lead
 * to the same place. 'capabilities' are named as in docs/backends.md.
 *
 * @return array{dsn: string, scheme: string, location: string, capabilities: list<string>}
 */
function rsipc_namespace(#[SensitiveParameter] ?string $backend = null): array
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
