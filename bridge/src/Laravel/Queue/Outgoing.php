<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

/**
 * A job that is ready to be pushed.
 *
 * @internal
 */
final class Outgoing
{
    public readonly Placement $placement;

    /** @param mixed $delay as Laravel takes one: seconds, a date or an interval */
    public function __construct(
        public readonly object|string $job,
        public readonly string $payload,
        public readonly mixed $delay,
    ) {
        $this->placement = Placement::ofPayload($payload);
    }
}
