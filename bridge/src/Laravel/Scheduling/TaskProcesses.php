<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Scheduling;

/**
 * Tells whether one run of a shell task still has a process on this machine. The scheduler learns no pid from
 * Laravel, so the task is known by what it inherits: a locked file, and the run's id in its environment. Programs
 * drop one or the other: ssh closes descriptors, and a process title overwrites the environment.
 *
 * @internal
 */
final class TaskProcesses
{
    /** @param string|null $words what the command line has, for a task that inherits nothing */
    public function __construct(public readonly string $id, public readonly ?string $words)
    {
    }

    public static function newId(): string
    {
        return 'rsipc-task-' . bin2hex(random_bytes(12));
    }

    public static function isId(string $text): bool
    {
        return preg_match('/^rsipc-task-[0-9a-f]{24}$/D', $text) === 1;
    }

    /** @return resource|null while it is open, this process and each that it starts count as the task's */
    public function enlist(): mixed
    {
        $file = @fopen($this->path(), 'x');
        return $file !== false && flock($file, LOCK_EX | LOCK_NB) ? $file : null;
    }

    public function areAlive(): bool
    {
        $file = @fopen($this->path(), 're');
        return ($file !== false && !flock($file, LOCK_SH | LOCK_NB))
            || self::anyHas('environ', "=$this->id\0")
            || ($this->words !== null && self::anyHas('cmdline', $this->words));
    }

    public function cleanUp(): void
    {
        @unlink($this->path());
    }

    private function path(): string
    {
        return sys_get_temp_dir() . "/$this->id";
    }

    private static function anyHas(string $entry, string $text): bool
    {
        foreach (glob('/proc/[0-9]*', GLOB_NOSORT) ?: [] as $process) {
            if (str_contains((string) @file_get_contents("$process/$entry"), $text)) {
                return true;
            }
        }
        return false;
    }
}
