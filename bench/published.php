<?php

declare(strict_types=1);

// The rows of docs/performance.md, by heading: each one's label there, and its suite, work and peer here.

return [
    'Locks and counters' => [
        ['Lock and unlock', 'peers', 'acquire + release', 'Swoole\Lock'],
        ['Lock and unlock', 'lock', 'acquire + release on shm', 'flock() pair on an open file'],
        ['Lock a new name', 'lock', 'new RsLock, acquire, release over 8,192 names', 'apcu_add + apcu_delete'],
        ["Get a killed holder's lock", 'lock', 'SIGKILL to a sleeping waiter holding, shm', 'blocking flock()'],
        ['Add to an atomic', 'peers', 'add', 'Swoole\Atomic'],
        ['Add to an atomic', 'atomic', 'RsAtomic::add', 'apcu_inc'],
        ['Pass a rate limit', 'rate-limit', 'attempt() that passes', "Laravel's RateLimiter on APCu"],
    ],
    'Tables' => [
        ['Get 100 bytes', 'table', 'get 100 B', 'apcu_fetch'],
        ['Set 100 bytes', 'table', 'set 100 B', 'apcu_store'],
        ['Get 100 bytes', 'peers', 'get 100 B', 'Yac'],
        ['Get a row of three fields', 'peers', 'get a row of three fields', 'Swoole\Table'],
        ['Set a row of three fields', 'peers', 'set a row of three fields', 'Swoole\Table'],
        ['Get an unchanged 16 kB string', 'table', 'get 16 kB', 'apcu_fetch'],
        ['Get an unchanged array of 200 rows', 'table', 'get an array of 200 rows', 'apcu_fetch'],
        ['The same, once in each FPM request', 'fpm', 'get an array of 200 rows, once a request', 'apcu_fetch'],
        ['95% reads, by 8 processes at once', 'table-load', '95% reads, 8 processes', 'APCu'],
    ],
    'On Redis' => [
        ['Lock and unlock', 'redis', 'acquire + release on Redis', 'phpredis SET NX + EVALSHA'],
        ['Get 100 bytes', 'redis', 'table get on Redis', 'phpredis GET'],
        ['Add to an atomic', 'redis', 'RsAtomic::add on Redis', 'phpredis INCR'],
        ['Increment in a table', 'redis', 'table increment on Redis', 'phpredis INCR'],
    ],
    'Push, pop and acknowledge a job' => [
        ['On disk', 'disk', 'push + pop + ack of 100 B on disk, sync=full', "Laravel's database queue on SQLite"],
        ['On `shm://`, while the peer uses TCP', 'queue', 'push + pop + ack of 100 B on shm', 'phpredis RPUSH + BLPOP'],
        ['On Redis', 'queue', 'push + pop + ack of 100 B on Redis', "Laravel's Redis queue"],
        ['On RabbitMQ', 'amqp', 'confirmed push + pop + ack of 100 B on RabbitMQ', 'php-amqplib'],
        ['On Gearman', 'gearman', 'push + pop + ack of 100 B on Gearman', 'php-gearman'],
    ],
    'A whole Laravel request, with a session, a rate limit, twenty cache reads and a lock' => [
        ['In shared memory, while the peer uses TCP', 'laravel-request', 'a whole request', "Laravel's Redis drivers"],
        ['In shared memory', 'laravel-request', 'a whole request', "Laravel's file drivers"],
    ],
];
