<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RuntimeException;

/** @internal A request that is not served, with the reason for the person who sent it. */
final class Refusal extends RuntimeException
{
    public function __construct(public readonly int $status, string $reason)
    {
        parent::__construct($reason);
    }
}
