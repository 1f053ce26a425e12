<?php

declare(strict_types=1);

namespace RsIpc\Cache;

use DateTimeInterface;
use Psr\Cache\CacheItemInterface;

/** An entry of an ItemPool. */
final class Item implements CacheItemInterface
{
    private ?float $expiresAt = null;

    /** @internal */
    public function __construct(
        private readonly string $key,
        private readonly bool $isHit,
        private mixed $value = null,
    ) {
    }

    public function getKey(): string
    {
        return $this->key;
    }

    public function get(): mixed
    {
        return $this->value;
    }

    public function isHit(): bool
    {
        return $this->isHit;
    }

    public function set(mixed $value): static
    {
        $this->value = $value;
        return $this;
    }

    public function expiresAt(mixed $expiration): static
    {
        if ($expiration !== null && !$expiration instanceof DateTimeInterface) {
            (new Rules(InvalidArgumentException::class))->refuse('An expiry must be a date or null', $expiration);
        }
        $this->expiresAt = $expiration === null ? null : floatval($expiration->format('U.u'));
        return $this;
    }

    public function expiresAfter(mixed $time): static
    {
        $seconds = (new Rules(InvalidArgumentException::class))->seconds($time);
        $this->expiresAt = $seconds === null ? null : microtime(true) + $seconds;
        return $this;
    }

    /** @internal seconds from now, or null for no expiry */
    public function ttl(): ?float
    {
        return $this->expiresAt === null ? null : $this->expiresAt - microtime(true);
    }
}
