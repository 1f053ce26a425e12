<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Scheduling;

use RsException;
use RsIpc\Support\Dsn;
use RsLock;
use Symfony\Component\Process\PhpExecutableFinder;

/**
 * A small process beside a shell task, which may outlive the scheduler. It releases the task's mutex when the task
 * has gone. Until then it holds a bound lock, the run's lease, which tells other machines that this one lives.
 *
 * @internal
 */
final class Keeper
{
    private const POLL_MICROSECONDS = 200_000;

    /**
     * @param resource $process
     * @param resource $input its end tells the keeper that the scheduler no longer sees to the task
     */
    private function __construct(private readonly mixed $process, private readonly mixed $input)
    {
    }

    /** Returns once the lease is held. Null when that failed. */
    public static function start(Dsn $dsn, string $mutex, string $lease, TaskProcesses $task): ?self
    {
        $php = (new PhpExecutableFinder())->find(false) ?: 'php';
        $main = ['-r', 'require $argv[1]; ' . self::class . '::main();', dirname(__DIR__, 3) . '/autoload.php'];
        $pipes = [];
        $process = proc_open(
            // A signal to the whole group must not end it before a task that stops gracefully.
            ['/bin/sh', '-c', 'trap "" HUP INT QUIT TERM; exec "$@"', 'sh', $php, ...$main],
            [['pipe', 'r'], ['pipe', 'w'], ['file', '/dev/null', 'w']],
            $pipes,
        );
        if ($process === false) {
            return null;
        }
        /** @var array{resource, resource} $pipes */
        // Not as arguments, which every user can read.
        $orders = [$dsn->reveal(), $mutex, $lease, $task->id, $task->words];
        @fwrite($pipes[0], base64_encode(serialize($orders)) . "\n");
        $keeper = new self($process, $pipes[0]);
        // PHP may print warnings as it starts.
        while (($line = fgets($pipes[1])) !== false) {
            if ($line === "$task->id\n") {
                return $keeper;
            }
        }
        $keeper->dismiss();
        return null;
    }

    public function leaveToTask(): void
    {
        fclose($this->input);
    }

    public function dismiss(): void
    {
        @fwrite($this->input, "\n");
        fclose($this->input);
        proc_close($this->process);
    }

    /** The keeper's own side. */
    public static function main(): void
    {
        /** @var array{string, string, string, string, ?string} $orders */
        $orders = unserialize((string) base64_decode((string) fgets(STDIN)), ['allowed_classes' => false]);
        [$dsn, $mutexName, $leaseName, $id, $words] = $orders;
        $task = new TaskProcesses($id, $words);
        $mutex = new RsLock($mutexName, detached: true, owner: $id, backend: $dsn);
        $lease = new RsLock($leaseName, backend: $dsn);
        $lease->acquire(0.0);
        echo "\n$id\n";

        if (fgets(STDIN) === false) {
            while ($task->areAlive() && self::mayBeHeld($mutex)) {
                usleep(self::POLL_MICROSECONDS);
            }
            $task->cleanUp();
            $mutex->release();
        }
    }

    private static function mayBeHeld(RsLock $mutex): bool
    {
        try {
            return $mutex->isHeld();
        } catch (RsException) {
            return true;
        }
    }
}
