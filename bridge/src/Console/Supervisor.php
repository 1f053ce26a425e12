<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsBackendException;
use RsIpc\WorkerPool\Clock;
use RsIpc\WorkerPool\Quietly;
use RsLock;
use RuntimeException;
use SensitiveParameter;

/** @internal Runs a program in our stead while a lock is held: it gets our signals, and dies if we are killed. */
final class Supervisor
{
    private const PASSED_ON = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    /** The si_code of a signal that the terminal sent, to the program as well. */
    private const FROM_THE_KERNEL = 0x80;
    /** The parts of a lease that are left when the program gets SIGTERM, and SIGKILL. */
    private const TERMINATE_AT = 0.25;
    private const KILL_AT = 0.1;
    private const LONGEST_PAUSE = 0.25;

    /** Whether the program was stopped because its lease could not be renewed. */
    public bool $wasCutOff = false;

    private readonly ProcessTree $tree;
    private readonly Watchdog $watchdog;
    private bool $isLost = false;
    /** The most seconds that were ever left of the lease. */
    private float $lease = 0.0;
    private float $deadline = INF;

    public function __construct(private readonly RsLock $lock)
    {
        $this->tree = new ProcessTree();
        $this->watchdog = new Watchdog($this->tree);
    }

    /**
     * @param list<string> $command
     * @return int the exit status, as a shell gives it
     */
    public function run(#[SensitiveParameter] array $command): int
    {
        // PHP ignores SIGPIPE by itself, and an ignored SIGCHLD would lose the exit status.
        $ignored = array_diff(rsipc_ignored_signals(), [SIGPIPE, SIGCHLD]);
        /** @var list<int> $awaited */
        $awaited = [SIGCHLD, ...array_diff(self::PASSED_ON, $ignored)];
        // In a group of its own, the program could not use our terminal.
        $hasOwnGroup = !ProcessTree::hasTerminal();
        $blocked = [];
        pcntl_signal(SIGCHLD, SIG_DFL);
        pcntl_sigprocmask(SIG_BLOCK, $awaited, $blocked);
        [$now, $left] = [Clock::now(), $this->lock->leaseLeft()];
        if ($left === 0.0) {
            throw new RuntimeException('The lock was lost before the command could start.');
        }
        $this->moveDeadline($now, $left ?? INF);
        $pid = Quietly::call(pcntl_fork(...));
        if ($pid < 0) {
            throw new RuntimeException('Cannot fork: ' . pcntl_strerror(pcntl_get_last_error()));
        }
        // Both sides do it, so that neither depends on who runs first.
        if ($hasOwnGroup) {
            posix_setpgid($pid, 0);
        }
        if ($pid === 0) {
            $this->watchdog->enlistSelf();
            pcntl_signal(SIGPIPE, SIG_DFL);
            array_map(static fn (int $signal): bool => pcntl_signal($signal, SIG_IGN), $ignored);
            $_ours = [];
            pcntl_sigprocmask(SIG_SETMASK, $blocked, $_ours);
            self::exec($command);
        }
        $this->tree->closeMarker();
        $this->tree->setRoot($pid);
        $status = $this->await($pid, $hasOwnGroup ? -$pid : $pid, $awaited);
        $this->watchdog->end();
        return pcntl_wifsignaled($status) ? 128 + (int) pcntl_wtermsig($status) : (int) pcntl_wexitstatus($status);
    }

    /**
     * Through env, which searches PATH and, unlike a shell, leaves the environment alone.
     *
     * @param list<string> $command
     */
    private static function exec(#[SensitiveParameter] array $command): never
    {
        // env would take such a program for an assignment or an option.
        $detour = preg_match('/=|^-$/', $command[0] ?? '') ? ['nice', '-n', '0', '--'] : [];
        pcntl_exec('/usr/bin/env', ['--', ...$detour, ...$command], Invocation::environment());
        exit(126);
    }

    /** @param list<int> $signals */
    private function await(int $pid, int $recipient, array $signals): int
    {
        $status = 0;
        while (pcntl_waitpid($pid, $status, WNOHANG) === 0) {
            $details = [];
            $signal = (int) @pcntl_sigtimedwait($signals, $details, 0, (int) ceil(1e9 * $this->pause()));
            $hasItAlready = $recipient === $pid && ($details['code'] ?? null) === self::FROM_THE_KERNEL;
            if (in_array($signal, self::PASSED_ON, true) && !$hasItAlready) {
                posix_kill($recipient, $signal);
            }
            $this->check();
        }
        // What it started has had SIGTERM too, and must be gone before the lock is.
        while ($this->wasCutOff && Clock::now() < $this->deadline && $this->tree->isAlive()) {
            Clock::nap($this->pause());
        }
        if ($this->wasCutOff || Clock::now() >= $this->deadline) {
            $this->wasCutOff = true;
            $this->tree->kill();
        }
        return (int) $status;
    }

    private function pause(): float
    {
        return $this->lease > 0 ? min(self::LONGEST_PAUSE, $this->lease * self::KILL_AT / 2) : self::LONGEST_PAUSE;
    }

    /** Never waits for a server. */
    private function check(): void
    {
        if ($this->isLost) {
            return;
        }
        // In this order, so that a delay between the two cannot put the deadline off.
        [$now, $left] = [Clock::now(), $this->lock->leaseLeft()];
        if (Clock::now() >= $this->deadline) {
            $this->wasCutOff = true;
            $this->tree->kill();
        } elseif ($this->wasCutOff) {
            return;
        } elseif ($left === null ? !$this->isHeld() : $left === 0.0) {
            $this->isLost = true;
            $this->moveDeadline($now, INF);
            $this->tree->terminate();
        } elseif ($left !== null) {
            $this->moveDeadline($now, $left);
            if ($left <= self::TERMINATE_AT * $this->lease) {
                $this->wasCutOff = true;
                $this->tree->terminate();
            }
        }
    }

    private function moveDeadline(float $now, float $left): void
    {
        $this->lease = is_finite($left) ? max($this->lease, $left) : $this->lease;
        $this->deadline = $now + $left - self::KILL_AT * $this->lease;
        $this->watchdog->killAt($this->deadline);
    }

    /** Only for a back end on this machine. */
    private function isHeld(): bool
    {
        try {
            return $this->lock->isHeld();
        } catch (RsBackendException) {
            // What keeps us from looking ends no hold.
            return true;
        }
    }
}
