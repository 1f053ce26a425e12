<?php

declare(strict_types=1);

/** Marks for systemCallsOf(), in a child: runs $work between two calls that stand out in the trace. */
function traced(callable $work): void
{
    file_exists('/trace-begins');
    $work();
    file_exists('/trace-ends');
}

/**
 * Runs $body in a child under strace.
 *
 * @return list<string> the system calls made inside its traced(), as strace prints them
 */
function systemCallsOf(Closure $body): array
{
    $log = tempPath();
    spawn($body, under: ['strace', '-o', $log])->result();
    if (!preg_match('~/trace-begins[^\n]*+\n~', $trace = file_get_contents($log), $begin, PREG_OFFSET_CAPTURE)) {
        fail('the closure did not call traced()');
    }
    $inside = strstr(substr($trace, $begin[0][1] + strlen($begin[0][0])), '/trace-ends', true);
    return array_slice(explode("\n", $inside), 0, -1);
}

/** Bytes of private memory in use. Unlike memory_get_usage() it includes Rust's heap; it leaves segments out. */
function privateMemory(int|string $pid = 'self'): int
{
    preg_match('/^RssAnon:\s+(\d+) kB/m', file_get_contents("/proc/$pid/status"), $match);
    return 1024 * (int) $match[1];
}

function openDescriptors(int|string $pid = 'self'): int
{
    return count(filesIn("/proc/$pid/fd"));
}

/** Seconds of CPU that this process has used. */
function cpuTime(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}
