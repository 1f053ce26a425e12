<?php

/**
 * What RsSharedTable::getIterator() gives. It cannot be constructed directly.
 *
 * @implements Iterator<string, mixed>
 */
final class RsSharedTableIterator implements Iterator
{
    public function current(): mixed
    {
    }

    public function key(): ?string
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
