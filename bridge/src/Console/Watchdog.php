<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\WorkerPool\Clock;
use RsIpc\WorkerPool\Helper;

/**
 * @internal A process that kills a command when its supervisor has gone, or has let a deadline pass.
 *
 * It is a process of its own because a supervisor that is killed or stopped no longer renews its lease.
 */
final class Watchdog
{
    private readonly Helper $helper;

    public function __construct(ProcessTree $tree)
    {
        $body = /** @param resource $socket */ static fn (mixed $socket) => self::run($socket, $tree);
        $this->helper = new Helper('rsipc run: watchdog', $body);
    }

    /** The command's first act. Its copy of the socket keeps the watchdog reading until then. */
    public function enlistSelf(): void
    {
        $this->helper->send('pid ' . posix_getpid());
        $this->helper->close();
    }

    /** @param float $moment on the monotonic clock; INF for never */
    public function killAt(float $moment): void
    {
        $this->helper->send('deadline ' . (is_finite($moment) ? (int) ($moment * 1e6) : PHP_INT_MAX));
    }

    public function end(): void
    {
        $this->helper->end();
    }

    /** @param resource $socket */
    private static function run(mixed $socket, ProcessTree $tree): void
    {
        $tree->closeMarker();
        $deadline = INF;
        $hasCommand = false;
        while (!feof($socket)) {
            $left = min(60.0, max(0.001, $deadline - Clock::now()));
            stream_set_timeout($socket, (int) $left, (int) (1e6 * fmod($left, 1)));
            [$subject, $number] = explode(' ', (string) fgets($socket)) + ['', ''];
            if ($subject === 'pid') {
                $tree->setRoot((int) $number);
                $hasCommand = true;
            } elseif ($subject === 'deadline') {
                $deadline = (int) $number / 1e6;
            } elseif ($hasCommand && Clock::now() >= $deadline) {
                break;
            }
        }
        if ($hasCommand) {
            $tree->kill();
        }
    }
}
