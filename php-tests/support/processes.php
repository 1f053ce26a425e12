<?php

declare(strict_types=1);

use RsIpc\Tests\Child;
use RsIpc\Tests\Fpm;
use RsIpc\Tests\Script;

/**
 * Runs a closure in a new PHP process, not a fork. Returns once it has begun.
 *
 * @param array<string, string> $ini
 * @param list<string> $under a command that runs PHP, such as unshare or strace
 * @param array<string, string> $env
 */
function spawn(Closure $body, array $ini = [], array $under = [], array $env = []): Child
{
    $command = [...$under, PHP_BINARY];
    foreach ($ini + ['display_errors' => '1', 'log_errors' => '0', 'error_reporting' => '-1'] as $name => $value) {
        array_push($command, '-d', "$name=\"$value\"");
    }
    return adoptScript(new Child([...$command, Script::write($body)], $env));
}

/** As spawn(), with mounts of its own and an empty /dev/shm, which end with it and its children. */
function spawnInContainer(Closure $body): Child
{
    $script = 'mount -t tmpfs tmpfs /dev/shm && exec "$@"';
    return spawn($body, under: ['unshare', '--mount', 'sh', '-c', $script, 'sh']);
}

/** @return array<string, string> the environment of a PHP that is like this one, but has no rsipc */
function withoutExtension(): array
{
    $settings = tempFolder();
    foreach (preg_grep('/rsipc\.ini$/', glob(getenv('PHP_INI_SCAN_DIR') . '/*.ini'), PREG_GREP_INVERT) as $file) {
        copy($file, "$settings/" . basename($file));
    }
    return ['PHP_INI_SCAN_DIR' => $settings];
}

/** Reads the pid that a script announces first. */
function adoptScript(Child $child): Child
{
    $line = $child->line();
    $child->pid = ctype_digit($line) ? (int) $line : fail("a script did not start: $line\n{$child->output()}");
    return $child;
}

/** @param array<string, string|int> $pool */
function startFpm(array $pool = []): Fpm
{
    return new Fpm($pool);
}

/** In a child or a request: gives the test a line. */
function say(string|int|float $line): void
{
    echo "$line\n";
    flush();
}

/** In a child or a request: waits for the test's send(). Ends the script when the test has gone. */
function hear(): string
{
    Script::$input ??= fopen($_SERVER['RSIPC_TEST_INPUT'] ?? $_SERVER['QUERY_STRING'] ?? 'php://stdin', 'r');
    $line = fgets(Script::$input);
    return $line === false ? exit(1) : rtrim($line, "\n");
}

/** In a child of root: drops to another user, as FPM's workers do. */
function becomeUser(string $user, ?string $group = null): void
{
    $account = posix_getpwnam($user);
    $gid = $group === null ? $account['gid'] : posix_getgrnam($group)['gid'];
    assertTrue(posix_initgroups($user, $gid) && posix_setgid($gid) && posix_setuid($account['uid']), "becoming $user");
}

/** The kernel's letter for a process, such as R, S or T. Null once it is dead, reaped or not. */
function processState(int $pid): ?string
{
    $status = (string) @file_get_contents("/proc/$pid/status");
    if (!preg_match('/^State:\s+(\w).*^Threads:\s+(\d+)/ms', $status, $match)) {
        return null;
    }
    // Descriptors, and so locks, stay open until the last thread has gone.
    return in_array($match[1], ['Z', 'X'], true) && $match[2] <= 1 ? null : $match[1];
}

/** @return list<int> those that its main thread has started */
function childrenOf(int $parent): array
{
    $list = (string) @file_get_contents("/proc/$parent/task/$parent/children");
    return array_map(intval(...), preg_split('/ /', $list, flags: PREG_SPLIT_NO_EMPTY));
}

function awaitDeath(int ...$pids): void
{
    foreach ($pids as $pid) {
        eventually(fn () => processState($pid) === null, "process $pid to end");
    }
}

/** Sends SIGKILL, and returns once the process is dead. */
function killProcess(int $pid): void
{
    assertTrue(posix_kill($pid, SIGKILL), "killing process $pid");
    awaitDeath($pid);
}
