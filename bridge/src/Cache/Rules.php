<?php

declare(strict_types=1);

namespace RsIpc\Cache;

use DateInterval;
use DateTimeImmutable;
use RsIpc\Support\Names;

/**
 * What both PSRs say of keys and lifetimes. Their first versions have no parameter types, so any value can arrive.
 *
 * @internal
 */
final class Rules
{
    private const RESERVED = '{}()/\@:';

    /** @param class-string<\InvalidArgumentException> $refusal */
    public function __construct(private readonly string $refusal)
    {
    }

    public function key(mixed $key): string
    {
        if (!is_string($key)) {
            $this->refuse('A cache key must be a string', $key);
        }
        if ($key === '' || strlen($key) > Names::MAX_KEY) {
            $this->fail(sprintf('A cache key has 1 to %d bytes, not %d.', Names::MAX_KEY, strlen($key)));
        }
        if (strpbrk($key, self::RESERVED) !== false) {
            $this->fail("The cache key \"$key\" has one of the reserved characters " . self::RESERVED);
        }
        return $key;
    }

    /** @return list<string> */
    public function keys(mixed $keys): array
    {
        $checked = [];
        foreach ($this->iterable($keys) as $key) {
            $checked[] = $this->key($key);
        }
        return $checked;
    }

    /** @return iterable<mixed, mixed> */
    public function iterable(mixed $values): iterable
    {
        return is_iterable($values) ? $values : $this->refuse('Expected an array or a Traversable', $values);
    }

    public function seconds(mixed $ttl): ?float
    {
        if ($ttl instanceof DateInterval) {
            $epoch = new DateTimeImmutable('@' . time());
            return floatval($epoch->add($ttl)->format('U.u')) - $epoch->getTimestamp();
        }
        if ($ttl !== null && !is_int($ttl)) {
            $this->refuse('A lifetime must be whole seconds, a DateInterval or null', $ttl);
        }
        return $ttl === null ? null : (float) $ttl;
    }

    public function refuse(string $rule, mixed $given): never
    {
        $this->fail("$rule, not " . get_debug_type($given) . '.');
    }

    private function fail(string $message): never
    {
        // @mago-expect analysis:unsafe-instantiation
        throw new $this->refusal($message);
    }
}
