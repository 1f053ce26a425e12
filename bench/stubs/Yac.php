<?php

/** As much of this peer as the benchmarks use, for static analysis. It is never loaded. */
class Yac
{
    public function __construct(string $prefix = '')
    {
    }

    public function set(string $key, mixed $value): bool
    {
    }

    public function get(string $key): mixed
    {
    }
}
