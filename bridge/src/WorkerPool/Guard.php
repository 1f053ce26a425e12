<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

/**
 * @internal A process that kills the workers once the manager has gone.
 *
 * A worker cannot see to that itself while it is inside a long call. The guard reads pids from a socket whose other
 * end only the manager keeps open, so the end of that input is the end of the manager, however it came.
 */
final class Guard
{
    public readonly Fork $fork;

    public function __construct()
    {
        $this->fork = Fork::start(self::run(...));
    }

    public function watch(int $pid): void
    {
        $this->send($pid);
    }

    public function forget(int $pid): void
    {
        $this->send(-$pid);
    }

    /** A new worker's first act. Its copy of the socket keeps the guard reading until then, so none is missed. */
    public function enlistSelf(): void
    {
        $this->watch(posix_getpid());
        fclose($this->fork->socket);
    }

    private function send(int $entry): void
    {
        // A dead guard is replaced, and its successor is told of every worker.
        Quietly::call(fn () => fwrite($this->fork->socket, "$entry\n"));
    }

    /** @param resource $socket */
    private static function run(mixed $socket): never
    {
        foreach ([SIGTERM, SIGINT, SIGHUP] as $signal) {
            pcntl_signal($signal, SIG_IGN);
        }
        Quietly::call(static fn (): bool => cli_set_process_title('rsipc pool: guard'));

        $watched = [];
        while (!feof($socket)) {
            $entry = (int) fgets($socket);
            if ($entry > 0) {
                $watched[$entry] = $entry;
            } else {
                unset($watched[-$entry]);
            }
        }
        foreach ($watched as $pid) {
            Fork::killGroup($pid);
        }
        // Not by exit alone, which would run the application's shutdown functions and destructors.
        posix_kill(posix_getpid(), SIGKILL);
        exit(1);
    }
}
