<?php

/**
 * What RsSharedTable::getIterator() and keys() give. It cannot be constructed directly.
 *
 * @implements Iterator<string|int, mixed>
 */
final class RsSharedTableIterator implements Iterator
{
    public function current(): mixed
    {
    }

    public function key(): mixed
    {
    }

    public function next(): void
    {
    }

    public function rewind(): void
    {
    }

    public function valid(): bool
    {
    }
}
