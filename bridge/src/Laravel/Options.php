<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use InvalidArgumentException;
use SensitiveParameter;
use SensitiveParameterValue;

/**
 * One array of Laravel's configuration. Values may come from env(), so numbers and flags may be strings,
 * and an empty string counts as not set.
 *
 * @internal
 */
final class Options
{
    private readonly SensitiveParameterValue $values;

    /** @param array<array-key, mixed> $values */
    public function __construct(private readonly string $subject, #[SensitiveParameter] array $values)
    {
        $this->values = new SensitiveParameterValue($values);
    }

    /** Here alone an empty string is a value: it is a prefix like any other. */
    public function string(string $name): ?string
    {
        $value = $this->value($name);
        return $value === null || is_string($value) ? $value : $this->refuse($name, 'a string');
    }

    public function bytes(string $name): ?int
    {
        if (!$this->has($name)) {
            return null;
        }
        $bytes = filter_var($this->value($name), FILTER_VALIDATE_INT, ['options' => ['min_range' => 1]]);
        return is_int($bytes) ? $bytes : $this->refuse($name, 'a number of bytes, such as 64 * 1024 * 1024');
    }

    public function seconds(string $name): ?float
    {
        if (!$this->has($name)) {
            return null;
        }
        $seconds = filter_var($this->value($name), FILTER_VALIDATE_FLOAT);
        return is_float($seconds) && $seconds > 0 ? $seconds : $this->refuse($name, 'more than 0 seconds, or null');
    }

    public function flag(string $name): bool
    {
        $flag = filter_var($this->value($name) ?? false, FILTER_VALIDATE_BOOL, FILTER_NULL_ON_FAILURE);
        return is_bool($flag) ? $flag : $this->refuse($name, 'true or false');
    }

    /** @return list<string>|null */
    public function strings(string $name): ?array
    {
        if (!$this->has($name)) {
            return null;
        }
        $values = $this->value($name);
        $strings = is_array($values) ? array_values(array_filter($values, is_string(...))) : null;
        return $strings === $values ? $strings : $this->refuse($name, 'a list of strings');
    }

    private function value(string $name): mixed
    {
        /** @var array<array-key, mixed> $values */
        $values = $this->values->getValue();
        return $values[$name] ?? null;
    }

    private function has(string $name): bool
    {
        return ($this->value($name) ?? '') !== '';
    }

    private function refuse(string $name, string $expected): never
    {
        throw new InvalidArgumentException("The option '$name' of $this->subject must be $expected.");
    }
}
