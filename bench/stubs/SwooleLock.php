<?php

namespace Swoole;

/** As much of this peer as the benchmarks use, for static analysis. It is never loaded. */
class Lock
{
    public function lock(): bool
    {
    }

    public function unlock(): bool
    {
    }
}
