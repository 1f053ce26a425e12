<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

/** @internal How long one request may go on with a list. What it has by then is the answer. */
final class Budget
{
    private const NANOSECONDS = 100_000_000;

    private readonly int|float $end;

    public function __construct()
    {
        $this->end = hrtime(true) + self::NANOSECONDS;
    }

    public function isSpent(): bool
    {
        return hrtime(true) >= $this->end;
    }
}
