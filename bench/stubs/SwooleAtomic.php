<?php

namespace Swoole;

/** As much of this peer as the benchmarks use, for static analysis. It is never loaded. */
class Atomic
{
    public function add(): int
    {
    }
}
