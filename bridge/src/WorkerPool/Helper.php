<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

use Closure;

/** @internal A fork that reads lines from its parent, and outlives it. The end of its input is the parent's end. */
final class Helper
{
    public readonly Fork $fork;
    /** @var resource */
    private readonly mixed $socket;

    /** @param Closure(resource): void $body */
    public function __construct(string $title, Closure $body)
    {
        [$this->socket, $theirs] = Fork::socketPair(STREAM_SOCK_STREAM);
        $this->fork = Fork::start(function () use ($title, $body, $theirs): never {
            foreach ([SIGTERM, SIGINT, SIGHUP] as $signal) {
                pcntl_signal($signal, SIG_IGN);
            }
            Quietly::call(static fn (): bool => cli_set_process_title($title));
            $this->close();
            stream_set_timeout($theirs, -1);
            $body($theirs);
            // Not by exit alone, which would run the application's shutdown functions and destructors.
            posix_kill(posix_getpid(), SIGKILL);
            exit(1);
        });
        fclose($theirs);
    }

    /** A line for a helper that has died is dropped. */
    public function send(string $line): void
    {
        Quietly::call(fn () => fwrite($this->socket, "$line\n"));
    }

    public function close(): void
    {
        fclose($this->socket);
    }

    public function end(): void
    {
        $this->fork->killAndReap();
        $this->close();
    }
}
