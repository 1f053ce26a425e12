<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsIpc\WorkerPool\Quietly;

/** @internal What /proc tells of this machine's processes. */
final class Processes
{
    /** /proc counts in these on every architecture that PHP runs on. */
    private const TICKS_PER_SECOND = 100;

    /** @var array<int, ?float> the age of each process that is stopped, and null for any other */
    private array $stopped = [];

    /** @return array<string, string> the configuration file of each FPM that is running, by itself */
    public static function fpmConfigurations(): array
    {
        [$files, $title] = [[], []];
        foreach (glob('/proc/[0-9]*', GLOB_NOSORT) ?: [] as $process) {
            if (!preg_match('/^php-fpm: master process \((.+)\)/', self::read("$process/cmdline"), $title)) {
                continue;
            }
            // Anyone can take that title. And an FPM in a container, with a second pid, has other files.
            $status = self::read("$process/status");
            $isTrusted = preg_match('/^Uid:\t(0|' . posix_geteuid() . ')\t/m', $status) === 1;
            if ($isTrusted && preg_match('/^NSpid:\t\d+\t/m', $status) !== 1) {
                $files[$title[1]] = $title[1];
            }
        }
        return $files;
    }

    /**
     * By a signal or a debugger.
     *
     * @param ?string $host null where the back end is this machine's
     * @param ?float $age of what it holds. A younger process has only inherited the pid.
     */
    public function isStopped(?int $pid, ?string $host, ?float $age): bool
    {
        if ($pid === null || ($host !== null && $host !== gethostname())) {
            return false;
        }
        if (!array_key_exists($pid, $this->stopped)) {
            $this->stopped[$pid] = self::ageIfStopped($pid);
        }
        return $this->stopped[$pid] !== null && $this->stopped[$pid] + 1 >= (float) $age;
    }

    private static function ageIfStopped(int $pid): ?float
    {
        // The name before these fields may contain anything.
        $fields = explode(' ', (string) strrchr(self::read("/proc/$pid/stat"), ')'));
        return in_array($fields[1] ?? '', ['T', 't'], true)
            ? floatval(self::read('/proc/uptime')) - (int) ($fields[20] ?? 0) / self::TICKS_PER_SECOND
            : null;
    }

    private static function read(string $file): string
    {
        return Quietly::call(static fn (): string => (string) file_get_contents($file));
    }
}
