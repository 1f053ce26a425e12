<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Error;
use SensitiveParameterValue;

/**
 * Laravel's base classes keep the container or a manager in a property, and through it a dump reaches the
 * configuration with every DSN. This takes that one property out of sight, and still answers for it.
 *
 * @internal
 */
trait HidesService
{
    /** @var array<string, SensitiveParameterValue> */
    private array $hidden = [];

    public function __get(string $name): mixed
    {
        $value = $this->hidden[$name] ?? throw new Error('Cannot read ' . static::class . "::\$$name");
        return $value->getValue();
    }

    public function __isset(string $name): bool
    {
        return isset($this->hidden[$name]);
    }

    /** @mago-expect analysis:string-member-selector */
    private function hide(string $property): void
    {
        $this->hidden[$property] = new SensitiveParameterValue($this->$property);
        unset($this->$property);
    }
}
