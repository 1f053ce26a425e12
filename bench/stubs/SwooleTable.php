<?php

namespace Swoole;

/** As much of this peer as the benchmarks use, for static analysis. It is never loaded. */
class Table
{
    public const TYPE_INT = 1;
    public const TYPE_FLOAT = 2;
    public const TYPE_STRING = 3;

    public function __construct(int $rows)
    {
    }

    public function column(string $name, int $type, int $size = 0): bool
    {
    }

    public function create(): bool
    {
    }

    public function set(string $key, mixed $row): bool
    {
    }

    public function get(string $key): mixed
    {
    }
}
