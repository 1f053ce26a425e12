--TEST--
Wherever a worker is killed, its job is still queued, done, or recorded as failed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Queue\Events\JobFailed;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\PlannedJob;


onEachBackend('queue counts', function (string $dsn, string $backend) {
    spawn(function () use ($dsn, $backend) {
        (new App($dsn))->boot();
        App::createFailedJobsTable();
        Artisan::all();

        // Works on one job in a fork, which is killed at that event, or else at its end. Says whether it got there.
        $work = static function (int $fatalStep = 0): bool {
            DB::purge();
            if (pcntl_fork() === 0) {
                $step = static function () use (&$fatalStep) {
                    --$fatalStep === 0 && posix_kill(getmypid(), SIGKILL);
                };
                Event::listen(JobFailed::class, $step);
                Event::listen('*', $step);
                Artisan::call('queue:work', ['--once' => true, '--sleep' => 0]);
                posix_kill(getmypid(), SIGUSR1);
            }
            pcntl_wait($status);
            return pcntl_wtermsig($status) === SIGUSR1;
        };
        $failures = static fn () => DB::table('failed_jobs')->count();

        // Elsewhere each return of a job takes a lease.
        $isInstant = in_array($backend, ['local', 'shm'], true);
        $plans = [['throw', 1], ['succeed', 1], ['throw', 2], ['fail', 1], ['throw twice', 1]];
        foreach ($isInstant ? $plans : [$plans[0]] as [$plan, $tries]) {
            for ($step = 1, $hasEnded = false; !$hasEnded; $step++) {
                PlannedJob::dispatch($plan, $tries);
                $hasEnded = $work($step);
                $isOver = static fn () => file_exists(base_path('done')) || $failures() === 1;
                assertTrue(Queue::size() === 1 || $isOver(), "'$plan' after step $step");
                if ($isInstant) {
                    for ($turns = 0; Queue::size() > 0; $turns++) {
                        assertTrue($turns < 3 && $work(), "'$plan' to end after step $step");
                    }
                    assertTrue($isOver(), "the end of '$plan' after step $step");
                }
                Queue::clear();
                DB::table('failed_jobs')->delete();
                @unlink(base_path('done'));
            }
            assertTrue($step > 5, 'steps');
        }

        PlannedJob::dispatch('fail in a transaction');
        $work();
        assertSame([1, 0], [Queue::clear(), $failures()], 'a record that was never committed');

        DB::statement('drop table failed_jobs');
        PlannedJob::dispatch('throw');
        $work();
        assertSame(1, Queue::delayedSize(), 'a failure that could not be recorded');
    })->result();
});
echo "ok\n";
?>
--EXPECT--
ok
