<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\Operations\Jobs;

/**
 * Jobs, as the commands show and search them.
 *
 * @internal
 * @psalm-import-type Job from Jobs
 */
final class JobList
{
    private const SHOWN_BYTES = 100;

    /** @param Job $job */
    public static function mentions(array $job, string $text): bool
    {
        $payload = is_string($job['payload']) ? $job['payload'] : Text::json($job['payload']);
        // In JSON, the backslashes of a class are doubled.
        return str_contains("{$job['error']}\n$payload", $text)
            || str_contains($payload, substr(Text::json($text), 1, -1));
    }

    /** A payload may be recursive or hold NAN, which JSON cannot. */
    public static function plain(mixed $value): mixed
    {
        return json_decode(Text::json($value), false, 400);
    }

    /** The start of a payload. Laravel's begin with an id, and have their class further on. */
    public static function summary(mixed $payload): string
    {
        /** @var mixed $fields */
        $fields = is_string($payload) && str_starts_with($payload, '{"uuid"') ? json_decode($payload, true) : null;
        $isNamed = is_array($fields) && is_string($fields['displayName'] ?? null);
        return self::start($isNamed ? $fields['displayName'] : Text::json($payload));
    }

    /** Cuts between two characters. */
    public static function start(string $text): string
    {
        return (string) preg_replace('/^(.{' . self::SHOWN_BYTES . '}[\x80-\xbf]{0,3}+).+/s', '$1...', $text);
    }
}
