<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Scheduling;

use Illuminate\Console\Scheduling\Event;
use RsIpc\Laravel\Cache\Lock;
use RsIpc\Laravel\Cache\Locks;

/**
 * The scheduler's side of one run of a shell task. Its mutex is detached, and owned by the run's id, so that no
 * process's death ends it while the task goes on. It is released by the scheduler or schedule:finish, else by the
 * keeper, else by the next run that finds neither keeper nor task.
 *
 * @internal
 */
final class TaskRun
{
    /** @param resource|null $file */
    private function __construct(
        private readonly Lock $mutex,
        private readonly string $variable,
        private readonly TaskProcesses $task,
        private ?Keeper $keeper,
        private readonly mixed $file,
    ) {
    }

    /** Null when the mutex is taken. */
    public static function begin(Locks $locks, Event $event, int|float $seconds): ?self
    {
        $name = $event->mutexName();
        $task = self::processes($event, TaskProcesses::newId());
        $keeper = Keeper::start($locks->backend->dsn(), $locks->fullName($name), $locks->fullName($task->id), $task);
        // Without a lease, an id would be taken for a dead run's. Any other owner is left to expire.
        $mutex = $keeper === null
            ? $locks->lock($name, $event->expiresAt * 60, bound: false)
            : $locks->lock($name, $seconds, $task->id, bound: false);
        $run = new self($mutex, self::variable($name), $task, $keeper, $task->enlist());
        $isHeld = false;
        try {
            $isHeld = $mutex->acquire();
        } finally {
            if (!$isHeld) {
                $run->dismissKeeper();
            }
        }
        if (!$isHeld) {
            return null;
        }
        if ($keeper === null) {
            $task->cleanUp();
            error_log("rsipc: $name will stay held if its task is killed: enable rsipc in the command line's php.ini");
        }
        // Symfony's Process hands $_ENV to the shell that runs the task and then schedule:finish.
        $_ENV[$run->variable] = $mutex->owner();
        return $run;
    }

    /** Frees the mutex of a run that died together with its keeper. */
    public static function reap(Locks $locks, Event $event): void
    {
        $owner = $locks->lock($event->mutexName())->holder();
        $task = self::processes($event, $owner);
        if (TaskProcesses::isId($owner) && !$locks->lock($owner)->isLocked() && !$task->areAlive()) {
            $locks->lock($event->mutexName(), owner: $owner)->release();
            $task->cleanUp();
        }
    }

    /** In schedule:finish, ends the run that started this process. False when there is none. */
    public static function endInherited(Locks $locks, Event $event): bool
    {
        $owner = (string) getenv(self::variable($event->mutexName()));
        if ($owner === '') {
            return false;
        }
        $locks->lock($event->mutexName(), owner: $owner)->release();
        if (TaskProcesses::isId($owner)) {
            $locks->lock($owner)->forceRelease();
        }
        return true;
    }

    /** From here on, what the scheduler starts is no part of this run. */
    public function leaveToTask(): void
    {
        $this->withdraw();
        $this->keeper?->leaveToTask();
        $this->keeper = null;
    }

    /** @param bool $hasExited false when a signal or an exception cuts the scheduler short, and maybe not the task */
    public function end(bool $hasExited): void
    {
        $this->withdraw();
        if (!$hasExited && $this->task->areAlive()) {
            $this->leaveToTask();
            return;
        }
        try {
            $this->mutex->release();
        } finally {
            $this->dismissKeeper();
        }
    }

    private function dismissKeeper(): void
    {
        $this->withdraw();
        $this->task->cleanUp();
        $this->keeper?->dismiss();
        $this->keeper = null;
    }

    private function withdraw(): void
    {
        if (($_ENV[$this->variable] ?? null) === $this->mutex->owner()) {
            unset($_ENV[$this->variable]);
        }
        // Closing leaves the lock with the task's copies.
        if (is_resource($this->file)) {
            fclose($this->file);
        }
    }

    private static function processes(Event $event, string $id): TaskProcesses
    {
        // In the background, sudo returns at once and has passed nothing on. Its shell is still to run this.
        $isUnderSudo = $event->runInBackground && (bool) $event->user;
        return new TaskProcesses($id, $isUnderSudo ? "schedule:finish \"{$event->mutexName()}\"" : null);
    }

    private static function variable(string $mutexName): string
    {
        return 'RSIPC_MUTEX_' . sha1($mutexName);
    }
}
