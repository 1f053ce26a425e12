<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

use Closure;
use RuntimeException;

/** @internal A forked process in a session of its own. */
final class Fork
{
    private function __construct(public readonly int $pid)
    {
    }

    /**
     * @param Closure(): never $body runs in the child
     * @throws RuntimeException when the system has no process to spare
     */
    public static function start(Closure $body): self
    {
        $pid = Quietly::call(pcntl_fork(...));
        if ($pid < 0) {
            throw new RuntimeException('cannot fork: ' . pcntl_strerror(pcntl_get_last_error()));
        }
        if ($pid === 0) {
            try {
                // Ctrl-C then reaches only the manager, and one kill reaches all that the child starts.
                posix_setsid();
                $body();
            } finally {
                // Nothing may be thrown from here: above it on the stack is the manager's own code.
                exit(1);
            }
        }
        return new self($pid);
    }

    /**
     * @return array{resource, resource}
     * @throws RuntimeException when the system has no descriptor to spare
     */
    public static function socketPair(int $type): array
    {
        return Quietly::call(static fn () => stream_socket_pair(STREAM_PF_UNIX, $type, 0))
            ?: throw new RuntimeException('cannot open a socket: too many open files, or no memory');
    }

    /** Kills a child that start() made, and the programs that it started. */
    public static function killGroup(int $pid): void
    {
        posix_kill(-$pid, SIGKILL);
    }

    /** Only for a child that has not been reaped, whose pid is still its own. */
    public function kill(): void
    {
        // It may be too young to have a group.
        posix_kill($this->pid, SIGKILL);
        self::killGroup($this->pid);
    }

    public function killAndReap(): void
    {
        $this->kill();
        $_status = 0;
        while (pcntl_waitpid($this->pid, $_status) < 0 && pcntl_get_last_error() === PCNTL_EINTR) {
            continue;
        }
    }
}
