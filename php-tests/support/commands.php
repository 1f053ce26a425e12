<?php

declare(strict_types=1);

use RsIpc\Tests\Child;

/**
 * Runs a program to its end, which must come with this exit status, and gives its output.
 *
 * @param list<string> $command
 * @param array<string, string> $env
 */
function runCommand(array $command, ?string $in = null, array $env = [], int $status = 0): string
{
    $child = new Child($in === null ? $command : ['env', "--chdir=$in", ...$command], $env);
    $output = $child->output();
    assertSame($status, $child->wait(), "the status of $command[0], which said:\n$output");
    return $output;
}

/**
 * The command line that runs `rsipc` on this back end.
 *
 * @return list<string>
 */
function rsipcCommand(string $dsn, string ...$words): array
{
    return [PHP_BINARY, dirname(__DIR__, 2) . '/bridge/bin/rsipc', "--backend=$dsn", ...$words];
}
