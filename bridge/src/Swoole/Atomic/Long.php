<?php

declare(strict_types=1);

namespace RsIpc\Swoole\Atomic;

use RsAtomic;
use RsIpc\Swoole\Name;
use SensitiveParameter;

/** Swoole\Atomic\Long's methods: a signed 64-bit integer. Overflow is an ArithmeticError. */
final class Long
{
    private readonly RsAtomic $atomic;

    /**
     * @param int $value counts only for whoever creates the name
     * @param string|null $backend a DSN, by default the INI setting rsipc.backend
     */
    public function __construct(int $value = 0, string $name = '', #[SensitiveParameter] ?string $backend = null)
    {
        $this->atomic = new RsAtomic(Name::check($name, self::class), $value, $backend);
    }

    public function get(): int
    {
        return $this->atomic->get();
    }

    public function set(int $value): void
    {
        $this->atomic->set($value);
    }

    public function add(int $add_value = 1): int
    {
        return $this->atomic->add($add_value);
    }

    public function sub(int $sub_value = 1): int
    {
        return $this->atomic->sub($sub_value);
    }

    public function cmpset(int $cmp_value, int $new_value): bool
    {
        return $this->atomic->compareAndSet($cmp_value, $new_value);
    }
}
