<?php

declare(strict_types=1);

use RsIpc\Tests\Child;
use RsIpc\Tests\RedisServer;

/** Uses each primitive, waits included, and lets go of all that it made. */
function useEveryPrimitive(string $dsn): void
{
    foreach (['job', '{a}b', 'a}', '{}', "\0{\xff"] as $name) {
        $lock = new RsLock($name, 1000, backend: $dsn);
        $lock->acquire(shared: true);
        assertTrue($lock->upgrade() && $lock->fence() > 0 && $lock->refresh(INF));
        $lock->downgrade();
        assertSame([true], array_column($lock->holders(), 'shared'));
        $semaphore = new RsSemaphore($name, 3, detached: true, backend: $dsn);
        $semaphore->acquire(permits: 2);
        assertSame(1, $semaphore->available());
        assertSame([$name], array_column(rsipc_inspect($dsn)['semaphores'], 'name'));
        assertSame([$name], array_column(rsipc_inspect($dsn)['locks'], 'name'));
        assertTrue($semaphore->release() && $lock->release());
    }
    $lock = new RsLock('job', backend: $dsn);
    $lock->acquire();
    $waiter = spawnWaiter($dsn, 'job');
    awaitWaiters($dsn, 'job', 1);
    assertTrue($lock->forceRelease());
    assertTrue($waiter->expect('held')->send()->result());

    $atomic = new RsAtomic('visits', 40, $dsn);
    assertSame([42, 42, false], [$atomic->add(2), $atomic->get(), $atomic->wait(42, 0.001)]);
    $atomic->destroy();

    $table = new RsSharedTable('cache', backend: $dsn);
    $values = array_combine(range('a', 'z'), range(1, 26));
    $table->setMany($values, 1000);
    assertSame($values, $table->getMany(array_keys($values)));
    assertTrue($table->touch('a', 500) && $table->ttl('a') <= 500 && $table->touch('a', null));
    assertTrue($table->compareAndSet('a', 1, 2));
    assertSame([3, 3, 25], [$table->increment('a'), $table->pull('a'), count(iterator_to_array($table))]);
    $table->destroy();
    assertSame(0, count($table));

    $queue = new RsQueue('{mail', backend: $dsn);
    $ids = [$queue->push('first'), $queue->push('second', 0.01)];
    $queue->pop(PATIENCE)->ack('sent');
    $job = $queue->pop(PATIENCE);
    $job->progress(0.5);
    assertSame([$ids[1]], array_column($queue->jobs('running'), 'id'));
    $job->fail('bounced');
    assertSame(['sent', [$ids[1]]], [$queue->await($ids[0]), array_keys($queue->failed())]);
    assertTrue($queue->requeue($ids[1]) && $queue->counts()['ready'] === 1 && $queue->forget($ids[1]));
    $queue->pushMany(['head', 'held'], group: 'customer');
    assertSame([1, 1], [$queue->stats()['ready'], count($queue->jobs('delayed'))]);
    $queue->destroy();
}

/**
 * One call of each kind that could be mistaken for "busy" or "absent".
 *
 * @return array<string, Closure(): mixed>
 */
function firstCalls(string $dsn): array
{
    return [
        'lock' => fn () => canAcquire($dsn, 'job'),
        'semaphore' => fn () => (new RsSemaphore('job', detached: true, backend: $dsn))->tryAcquire(),
        'atomic' => fn () => (new RsAtomic('visits', backend: $dsn))->add(),
        'add' => fn () => (new RsSharedTable('cache', backend: $dsn))->add('key', 1),
        'get' => fn () => (new RsSharedTable('cache', backend: $dsn))->get('key'),
        'pop' => fn () => (new RsQueue('mail', backend: $dsn))->pop(0),
        'inspect' => fn () => rsipc_inspect($dsn),
    ];
}

/**
 * A second way to a server. Stopping the process cuts off whoever uses it.
 *
 * @return array{Child, string} the process and its address
 */
function startRelayTo(RedisServer $server): array
{
    $target = $server->address();
    $relay = spawn(function () use ($target) {
        $door = stream_socket_server('tcp://127.0.0.1:0');
        say(stream_socket_get_name($door, false));
        [$streams, $peers, $none] = [[(int) $door => $door], [], null];
        while (($ready = $streams) && @stream_select($ready, $none, $none, null) !== null) {
            foreach ($ready as $number => $stream) {
                if ($stream === $door) {
                    [$near, $far] = [stream_socket_accept($door), stream_socket_client("tcp://$target")];
                    $streams += [(int) $near => $near, (int) $far => $far];
                    $peers += [(int) $near => $far, (int) $far => $near];
                } elseif (!@fwrite($peers[$number], (string) stream_socket_recvfrom($stream, 65536))) {
                    stream_socket_shutdown($peers[$number], STREAM_SHUT_RDWR);
                    unset($streams[$number]);
                }
            }
        }
    });
    return [$relay, $relay->line()];
}

/** Says its fencing token inside synchronized(), and after send() gives "kept" or "lost". */
function spawnFencedHolder(string $dsn, string $name): Child
{
    return spawn(function () use ($dsn, $name) {
        // Tests make its renewals fail, which it would log among its lines.
        ini_set('error_log', '/dev/null');
        try {
            return (new RsLock($name, backend: $dsn))->synchronized(function (RsLock $lock) {
                say($lock->fence());
                hear();
                return 'kept';
            });
        } catch (RsLockLostException) {
            return 'lost';
        }
    });
}

function nextFence(string $dsn, string $name): int
{
    return (new RsLock($name, backend: $dsn))->synchronized(fn (RsLock $lock) => $lock->fence(), PATIENCE);
}

/**
 * Forks that all wait for a lock by the time this returns. One that gets it says "held" and keeps it.
 * They are killed by a send(), and at clean-up.
 */
function spawnCrowdOfWaiters(string $dsn, string $name, int $count): Child
{
    $crowd = spawn(function () use ($dsn, $name, $count) {
        posix_setsid();
        for ($i = 0; $i < $count; $i++) {
            if (pcntl_fork() === 0) {
                $lock = new RsLock($name, backend: $dsn);
                $lock->acquire();
                say('held');
                time_nanosleep((int) PATIENCE, 0);
                exit(0);
            }
        }
        hear();
        posix_kill(0, SIGKILL);
    });
    defer(fn () => posix_kill(-$crowd->pid, SIGKILL));
    awaitWaiters($dsn, $name, $count);
    return $crowd;
}
