<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Support\Arr;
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

    /**
     * @param string $path where the array is, such as cache.stores.rsipc
     * @param array<array-key, mixed> $values
     */
    public function __construct(private readonly string $path, #[SensitiveParameter] array $values)
    {
        $this->values = new SensitiveParameterValue($values);
    }

    /**
     * For a store or connection, whose name not every version of Laravel passes to its driver.
     *
     * @param 'cache.stores'|'queue.connections' $list
     * @param array<array-key, mixed> $values
     */
    public static function among(Config $config, string $list, #[SensitiveParameter] array $values): self
    {
        $name = $values['store'] ?? array_search($values, Arr::wrap($config->get($list)), true);
        return new self("$list." . (is_string($name) ? $name : '*'), $values);
    }

    /** As config() takes it, for messages. */
    public function key(string $name): string
    {
        return "$this->path.$name";
    }

    /** Here alone an empty string is a value: it is a prefix like any other. */
    public function string(string $name): ?string
    {
        $value = $this->value($name);
        return $value === null || is_string($value) ? $value : $this->refuse($name, 'a string');
    }

    /** Bytes, or text with a unit, which is left for the extension to read. */
    public function size(string $name): int|string|null
    {
        if (!$this->has($name)) {
            return null;
        }
        $size = $this->value($name);
        $bytes = filter_var($size, FILTER_VALIDATE_INT, ['options' => ['min_range' => 1]]);
        return match (true) {
            is_int($bytes) => $bytes,
            is_string($size) && preg_match('/^\s*\d[\d.]*\s*[a-z]+\s*$/i', $size) === 1 => $size,
            default => $this->refuse($name, "a size such as '64M', or null"),
        };
    }

    public function seconds(string $name): ?float
    {
        if (!$this->has($name)) {
            return null;
        }
        $seconds = filter_var($this->value($name), FILTER_VALIDATE_FLOAT);
        return is_float($seconds) && $seconds > 0 ? $seconds : $this->refuse($name, 'more than 0 seconds, or null');
    }

    public function flag(string $name, bool $default = false): bool
    {
        if (!$this->has($name)) {
            return $default;
        }
        $flag = filter_var($this->value($name), FILTER_VALIDATE_BOOL, FILTER_NULL_ON_FAILURE);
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

    public function has(string $name): bool
    {
        return ($this->value($name) ?? '') !== '';
    }

    private function refuse(string $name, string $expected): never
    {
        throw new InvalidArgumentException("The setting {$this->key($name)} must be $expected.");
    }
}
