<?php

declare(strict_types=1);

namespace RsIpc\Swoole;

use RsAtomic;
use SensitiveParameter;

/** Swoole\Atomic's methods. As there, the value is unsigned and wraps: it is the low 32 bits of an RsAtomic. */
final class Atomic
{
    private const MASK = 0xFFFF_FFFF;

    private readonly RsAtomic $atomic;

    /**
     * @param int $value counts only for whoever creates the name
     * @param string|null $backend a DSN, by default the INI setting rsipc.backend
     */
    public function __construct(int $value = 0, string $name = '', #[SensitiveParameter] ?string $backend = null)
    {
        $this->atomic = new RsAtomic(Name::check($name, self::class), $value & self::MASK, $backend);
    }

    public function get(): int
    {
        return $this->atomic->get() & self::MASK;
    }

    public function set(int $value): void
    {
        $this->atomic->set($value & self::MASK);
    }

    public function add(int $add_value = 1): int
    {
        return $this->atomic->add(self::signed($add_value)) & self::MASK;
    }

    public function sub(int $sub_value = 1): int
    {
        return $this->atomic->sub(self::signed($sub_value)) & self::MASK;
    }

    public function cmpset(int $cmp_value, int $new_value): bool
    {
        while ((($found = $this->atomic->get()) & self::MASK) === ($cmp_value & self::MASK)) {
            if ($this->atomic->compareAndSet($found, $new_value & self::MASK)) {
                return true;
            }
        }
        return false;
    }

    /**
     * Sleeps while the value is 0, and turns a 1 back into 0. False on timeout, and for any other value.
     *
     * @param float $timeout 0 or less is for ever
     */
    public function wait(float $timeout = 1.0): bool
    {
        $deadline = hrtime(true) / 1e9 + $timeout;
        while (!$this->cmpset(1, 0)) {
            $found = $this->atomic->get();
            $value = $found & self::MASK;
            $left = $timeout > 0 ? max(0.0, $deadline - hrtime(true) / 1e9) : null;
            if ($value > 1 || ($value === 0 && !$this->atomic->wait($found, $left))) {
                return false;
            }
        }
        return true;
    }

    /** Turns a 0 into 1. As in Swoole, one wait() gives true for that, whatever $count is. */
    public function wakeup(int $count = 1): bool
    {
        $this->cmpset(0, 1);
        return true;
    }

    /** The same low 32 bits, nearest to zero, so that the 64 bits behind them do not overflow. */
    private static function signed(int $amount): int
    {
        return $amount << 32 >> 32;
    }
}
