<?php

declare(strict_types=1);

namespace RsIpc\Support;

/**
 * Some of the frameworks' calls differ from an application's in nothing but who makes them.
 *
 * @internal
 */
final class Callers
{
    private const DEPTH = 12;

    /** The class of the nearest caller whose name starts with none of these. Empty for code outside a class. */
    public static function firstOutside(string ...$prefixes): string
    {
        foreach (array_slice(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, self::DEPTH), 1) as $frame) {
            $class = (string) ($frame['class'] ?? '');
            foreach ($prefixes as $prefix) {
                if (str_starts_with($class, $prefix)) {
                    continue 2;
                }
            }
            return $class;
        }
        return '';
    }

    public static function includeDestructor(): bool
    {
        /** @var list<array{function: string}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
        return in_array('__destruct', array_column($frames, 'function'), true);
    }
}
