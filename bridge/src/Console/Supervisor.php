<?php

declare(strict_types=1);

namespace RsIpc\Console;

use Closure;
use RsIpc\WorkerPool\Guard;
use RuntimeException;

/** @internal Runs a program in our stead: it gets our signals, and dies if we are killed. */
final class Supervisor
{
    private const PASSED_ON = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    /** The si_code of a signal that the terminal sent, to the program as well. */
    private const FROM_THE_KERNEL = 0x80;

    /**
     * @param list<string> $command
     * @param Closure(): bool $mayGoOn asked each second until it says no, which sends the program SIGTERM
     * @return int the exit status, as a shell gives it
     */
    public static function run(array $command, Closure $mayGoOn): int
    {
        // A group takes in what the program starts, but could not read from our terminal.
        $hasOwnGroup = !stream_isatty(STDIN);
        $guard = new Guard();
        $before = [];
        pcntl_signal(SIGCHLD, SIG_DFL);
        pcntl_sigprocmask(SIG_BLOCK, [SIGCHLD, ...self::PASSED_ON], $before);
        $pid = @pcntl_fork();
        if ($pid < 0) {
            throw new RuntimeException('Cannot fork: ' . pcntl_strerror(pcntl_get_last_error()));
        }
        // Both sides do it, so that neither depends on who runs first.
        if ($hasOwnGroup) {
            posix_setpgid($pid, 0);
        }
        if ($pid === 0) {
            $guard->enlistSelf();
            pcntl_signal(SIGPIPE, SIG_DFL);
            pcntl_sigprocmask(SIG_UNBLOCK, [SIGCHLD, ...self::PASSED_ON], $before);
            // The shell only searches PATH: the words reach the program as they are.
            pcntl_exec('/bin/sh', ['-c', 'exec "$@"', 'rsipc', ...$command]);
            exit(126);
        }

        $status = self::await($pid, $hasOwnGroup ? -$pid : $pid, $mayGoOn);
        $guard->fork->killAndReap();
        return pcntl_wifsignaled($status) ? 128 + (int) pcntl_wtermsig($status) : (int) pcntl_wexitstatus($status);
    }

    /** @param Closure(): bool $mayGoOn */
    private static function await(int $pid, int $recipient, Closure $mayGoOn): int
    {
        $status = 0;
        $wasTold = false;
        while (pcntl_waitpid($pid, $status, WNOHANG) === 0) {
            $details = [];
            $signal = (int) @pcntl_sigtimedwait([SIGCHLD, ...self::PASSED_ON], $details, 1);
            $hasItAlready = $recipient === $pid && ($details['code'] ?? null) === self::FROM_THE_KERNEL;
            if (in_array($signal, self::PASSED_ON, true) && !$hasItAlready) {
                posix_kill($recipient, $signal);
            }
            if (!$wasTold && !$mayGoOn()) {
                $wasTold = posix_kill($recipient, SIGTERM);
            }
        }
        return (int) $status;
    }
}
