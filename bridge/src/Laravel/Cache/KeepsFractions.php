<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use RsIpc\Laravel\Loose;

/**
 * Laravel's repository cuts a ttl down to whole seconds, so entries would expire early, and at once below one.
 *
 * @internal
 * @require-extends \Illuminate\Cache\Repository
 */
trait KeepsFractions
{
    protected function getSeconds(mixed $ttl): int|float
    {
        return Loose::secondsUntil($ttl);
    }

    /**
     * Listeners are promised whole seconds.
     *
     * @param object|string $event
     */
    protected function event(mixed $event): void
    {
        if (is_object($event) && property_exists($event, 'seconds') && is_float($event->seconds)) {
            $event->seconds = (int) ceil($event->seconds);
        }
        parent::event($event);
    }
}
