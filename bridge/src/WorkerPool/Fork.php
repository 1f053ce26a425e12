<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

use Closure;
use RuntimeException;

/** @internal A forked process in a session of its own, and a socket to it. */
final class Fork
{
    /** @param resource $socket */
    private function __construct(public readonly int $pid, public readonly mixed $socket)
    {
    }

    /**
     * @param Closure(resource): never $body runs in the child, with its end of the socket
     * @throws RuntimeException when the system has no process or descriptor to spare
     */
    public static function start(Closure $body): self
    {
        $pair = Quietly::call(static fn () => stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0));
        if ($pair === false) {
            throw new RuntimeException('cannot open a socket: too many open files, or no memory');
        }
        [$ours, $theirs] = $pair;
        $pid = Quietly::call(pcntl_fork(...));
        if ($pid < 0) {
            throw new RuntimeException('cannot fork: ' . pcntl_strerror(pcntl_get_last_error()));
        }
        if ($pid === 0) {
            try {
                // Ctrl-C then reaches only the manager, and one kill reaches all that the child starts.
                posix_setsid();
                fclose($ours);
                stream_set_timeout($theirs, -1);
                $body($theirs);
            } finally {
                // Nothing may be thrown from here: above it on the stack is the manager's own code.
                exit(1);
            }
        }
        fclose($theirs);
        return new self($pid, $ours);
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
        fclose($this->socket);
    }
}
