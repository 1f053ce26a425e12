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
    public readonly Helper $helper;

    public function __construct()
    {
        $this->helper = new Helper('rsipc pool: guard', self::run(...));
    }

    public function watch(int $pid): void
    {
        $this->helper->send("$pid");
    }

    public function forget(int $pid): void
    {
        $this->helper->send("-$pid");
    }

    /** A new worker's first act. Its copy of the socket keeps the guard reading until then, so none is missed. */
    public function enlistSelf(): void
    {
        $this->watch(posix_getpid());
        $this->helper->close();
    }

    /** @param resource $socket */
    private static function run(mixed $socket): void
    {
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
    }
}
