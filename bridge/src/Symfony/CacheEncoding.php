<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use Symfony\Component\Cache\Marshaller\DefaultMarshaller;
use Symfony\Component\Cache\Marshaller\MarshallerInterface;
use UnexpectedValueException;

/**
 * How a pool's values are stored. One without objects is stored as it is, in a list, so that the table's read cache
 * serves it. Any other is the marshaller's string, and so is every value under a marshaller of the user's.
 *
 * @internal
 */
final class CacheEncoding
{
    /** From Symfony 6.1 on, an item with metadata is an object of this class, whose name is part of its format. */
    private const WRAPPER = "\xA9";
    /** This also ends the walk of a recursive array. */
    private const MAX_DEPTH = 30;

    private readonly bool $storesPlainValues;

    public function __construct(private readonly MarshallerInterface $marshaller)
    {
        $this->storesPlainValues = $marshaller::class === DefaultMarshaller::class;
    }

    /**
     * @param array<array-key, mixed> $values
     * @return array{array<array-key, mixed>, array<array-key, mixed>} what to store, and the ids that failed
     */
    public function encode(array $values): array
    {
        $plain = [];
        foreach ($this->storesPlainValues ? $values : [] as $id => $value) {
            [$content, $metadata] = self::unwrap($value);
            if (self::isPlain([$content], self::MAX_DEPTH)) {
                $plain[$id] = $metadata === null ? [$content] : [$content, serialize(self::wrap(null, $metadata))];
            }
        }
        $failed = [];
        return [$plain + $this->marshaller->marshall(array_diff_key($values, $plain), $failed), $failed ?? []];
    }

    public function decode(mixed $stored): mixed
    {
        if (!is_array($stored)) {
            return $this->marshaller->unmarshall((string) $stored);
        }
        if (!$this->storesPlainValues) {
            // That marshaller may be there to authenticate what is read.
            throw new UnexpectedValueException('The value was not stored by this pool\'s marshaller');
        }
        if (!isset($stored[1])) {
            return $stored[0] ?? null;
        }
        [, $metadata] = self::unwrap($this->marshaller->unmarshall((string) $stored[1]));
        return self::wrap($stored[0] ?? null, $metadata);
    }

    /** @return array{mixed, mixed} the value, and its metadata or null */
    private static function unwrap(mixed $value): array
    {
        if (!is_object($value) || $value::class !== self::WRAPPER) {
            return [$value, null];
        }
        $fields = get_object_vars($value);
        return [$fields['value'] ?? null, $fields['metadata'] ?? null];
    }

    private static function wrap(mixed $value, mixed $metadata): object
    {
        /** @var class-string $class */
        $class = self::WRAPPER;
        return (new \ReflectionClass($class))->newInstance($value, $metadata);
    }

    /** @param array<array-key, mixed> $values */
    private static function isPlain(array $values, int $depth): bool
    {
        foreach ($values as $value) {
            if (is_array($value) ? $depth === 0 || !self::isPlain($value, $depth - 1) : !is_scalar($value ?? 0)) {
                return false;
            }
        }
        return true;
    }
}
