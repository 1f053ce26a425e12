<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Bus\Dispatcher as Bus;
use Illuminate\Container\Container;
use Illuminate\Contracts\Bus\Dispatcher as BusContract;
use Illuminate\Contracts\Queue\Factory;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Events\Dispatcher as Events;
use Illuminate\Queue\BeanstalkdQueue;
use Illuminate\Queue\DatabaseQueue;
use Illuminate\Queue\RedisQueue;
use Illuminate\Queue\SqsQueue;
use ReflectionMethod;
use RsIpc\Laravel\Services;
use Throwable;

/**
 * The way that dispatch() takes with a job. Laravel tells nobody when that throws.
 *
 * @internal
 */
final class DispatchRoute
{
    /** These raise JobQueued. A fake, a subclass or another package's driver may not. */
    private const DRIVERS = [DatabaseQueue::class, RedisQueue::class, SqsQueue::class, BeanstalkdQueue::class];

    /** Whether the job's being queued would have been heard of by now. False when in doubt. */
    public static function reportsSuccess(object $job): bool
    {
        $app = Container::getInstance();
        $bus = $app->bound(BusContract::class) ? Services::get($app, BusContract::class) : null;
        $isPushed = $job instanceof ShouldQueue && !method_exists($job, 'queue');
        if ($bus === null || $bus::class !== Bus::class || !$isPushed) {
            return false;
        }
        try {
            /** @var string|null $name */
            $name = self::connectionOf($job, $bus);
            $queue = Services::get($app, Factory::class)->connection($name);
        } catch (Throwable) {
            // So it was for the dispatch.
            return true;
        }
        return $queue instanceof Queue || (
            in_array($queue::class, self::DRIVERS, true)
            && $app->make('events') instanceof Events
            && !(self::call($queue, 'shouldDispatchAfterCommit', $job) === true && Transactions::areOpen($app))
        );
    }

    /** Newer versions of Laravel also go by an attribute, and by routes. */
    private static function connectionOf(object $job, object $bus): mixed
    {
        return self::call($bus, 'getAttributeValue', $job, 'Illuminate\Queue\Attributes\Connection', 'connection')
            ?? $job->connection
            ?? self::call($bus, 'resolveConnectionFromQueueRoute', $job);
    }

    private static function call(object $object, string $method, mixed ...$arguments): mixed
    {
        return method_exists($object, $method)
            ? (new ReflectionMethod($object, $method))->invokeArgs($object, $arguments)
            : null;
    }
}
