<?php

/** A named signed 64-bit integer that lasts until destroy(). Overflow is an ArithmeticError and changes nothing. */
final class RsAtomic
{
    /**
     * @param string $name 1 to 1,024 bytes
     * @param int $initial counts only for whoever creates the integer
     * @param ?string $backend a DSN; null for the INI setting rsipc.backend
     */
    public function __construct(string $name, int $initial = 0, #[SensitiveParameter] ?string $backend = null)
    {
    }

    public function get(): int
    {
    }

    public function set(int $value): void
    {
    }

    /** Gives the new value. */
    public function add(int $amount = 1): int
    {
    }

    /** Gives the new value. */
    public function sub(int $amount = 1): int
    {
    }

    /** Gives the old value. */
    public function exchange(int $value): int
    {
    }

    public function compareAndSet(int $expected, int $value): bool
    {
    }

    /** Sleeps while the value equals $current; any write that changes it wakes. False on timeout. */
    public function wait(int $current, ?float $timeout = null): bool
    {
    }

    /** Objects that are still open start again from their own $initial. */
    public function destroy(): void
    {
    }
}
