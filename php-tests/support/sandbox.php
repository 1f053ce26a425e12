<?php

declare(strict_types=1);

/** @return ArrayObject<int, callable> what this process must undo; a forked child has a list of its own */
function cleanUps(): ArrayObject
{
    static $byProcess = [];
    if (!isset($byProcess[getmypid()])) {
        $byProcess[getmypid()] = new ArrayObject();
        register_shutdown_function(function () {
            // Objects that outlive their namespace would report its deletion.
            ini_set('error_log', '/dev/null');
            cleanUpTo(0);
        });
    }
    return $byProcess[getmypid()];
}

function cleanUpTo(int $depth): void
{
    $cleanUps = cleanUps();
    while (count($cleanUps) > $depth) {
        $last = count($cleanUps) - 1;
        $cleanUp = $cleanUps[$last];
        unset($cleanUps[$last]);
        $cleanUp();
    }
}

/** Runs $cleanUp when the enclosing scoped() ends, or else the process. Last in, first out. */
function defer(callable $cleanUp): void
{
    cleanUps()[count(cleanUps())] = $cleanUp;
}

/**
 * Runs $body, then ends the processes and removes the folders that it made.
 *
 * @template T
 * @param callable(): T $body
 * @return T
 */
function scoped(callable $body): mixed
{
    $depth = count(cleanUps());
    try {
        return $body();
    } finally {
        cleanUpTo($depth);
    }
}

function uniqueName(): string
{
    return 'test-' . bin2hex(random_bytes(6));
}

/** A path that does not exist yet, and that is removed afterwards with all it then contains. */
function tempPath(?string $parent = null, string $prefix = ''): string
{
    $path = ($parent ?? sys_get_temp_dir()) . '/' . $prefix . uniqueName();
    defer(fn () => remove($path));
    return $path;
}

function tempFolder(int $mode = 0755): string
{
    $folder = tempPath();
    mkdir($folder);
    chmod($folder, $mode);
    return $folder;
}

/** @return list<string> */
function filesIn(string $folder): array
{
    return array_values(array_diff(scandir($folder), ['.', '..']));
}

function remove(string $path): void
{
    clearstatcache();
    if (is_dir($path) && !is_link($path)) {
        chmod($path, 0700);
        foreach (filesIn($path) as $name) {
            remove("$path/$name");
        }
        rmdir($path);
    } elseif (is_link($path) || file_exists($path)) {
        unlink($path);
    }
}

/** For --SKIPIF--. */
function skipUnlessRoot(string $reason): void
{
    if (posix_geteuid() !== 0) {
        exit("skip needs root $reason");
    }
}

/** For --SKIPIF--. Root in a container may still lack the right to unshare, mount or trace. */
function skipUnlessRuns(string $command): void
{
    exec("$command 2>&1", $output, $status);
    if ($status !== 0) {
        exit("skip `$command` fails here: " . implode(' ', $output));
    }
}
