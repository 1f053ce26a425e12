<?php

declare(strict_types=1);

// Seconds to wait for something that should happen at once. Only a failing test waits this long.
const PATIENCE = 60.0;

function fail(string $message): never
{
    throw new AssertionError($message);
}

function assertSame(mixed $expected, mixed $actual, string $what = 'value'): void
{
    if ($expected !== $actual) {
        fail("$what: expected " . var_export($expected, true) . ', got ' . var_export($actual, true));
    }
}

function assertTrue(mixed $actual, string $what = 'value'): void
{
    assertSame(true, $actual, $what);
}

function assertFalse(mixed $actual, string $what = 'value'): void
{
    assertSame(false, $actual, $what);
}

function assertBetween(int|float $low, int|float $high, int|float $actual, string $what = 'value'): void
{
    if (!($low <= $actual && $actual <= $high)) {
        fail("$what: expected $low to $high, got $actual");
    }
}

function assertContains(string $needle, string $text): void
{
    if (!str_contains($text, $needle)) {
        fail("expected '$needle' in: $text");
    }
}

/**
 * The exception must be of exactly this class, and its message must contain each of $mentions.
 *
 * @template T of Throwable
 * @param class-string<T> $class
 * @return T
 */
function assertThrows(string $class, callable $action, string ...$mentions): Throwable
{
    try {
        $action();
    } catch (Throwable $thrown) {
        assertSame($class, $thrown::class, "exception \"{$thrown->getMessage()}\"");
        foreach ($mentions as $mention) {
            assertContains($mention, $thrown->getMessage());
        }
        return $thrown;
    }
    fail("expected $class, but nothing was thrown");
}

/** Polls until $condition gives something truthy, and returns that. For what has no event to wait on. */
function eventually(callable $condition, string $what = 'the condition', float $patience = PATIENCE): mixed
{
    $deadline = now() + $patience;
    for ($pause = 500; !($value = $condition()); $pause = min(2 * $pause, 20_000)) {
        if (now() > $deadline) {
            fail("gave up after $patience s waiting for $what");
        }
        usleep($pause);
    }
    return $value;
}

/** Seconds on the monotonic clock, which all processes share. */
function now(): float
{
    return hrtime(true) / 1e9;
}

/** Quotes the test's own lines, since line numbers in the extracted file are not those of the .phpt. */
function reportFailure(Throwable $failure): never
{
    echo $failure::class, ': ', $failure->getMessage(), "\n";
    foreach ([['file' => $failure->getFile(), 'line' => $failure->getLine()], ...$failure->getTrace()] as $frame) {
        if (isset($frame['file']) && dirname($frame['file']) !== __DIR__ && is_readable($frame['file'])) {
            $source = trim(file($frame['file'])[$frame['line'] - 1]);
            echo '  at ', basename($frame['file']), ":{$frame['line']}: $source\n";
        }
    }
    exit(255);
}
