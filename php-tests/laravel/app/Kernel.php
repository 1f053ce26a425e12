<?php

declare(strict_types=1);

namespace RsIpc\Tests\Laravel;

use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Foundation\Console\Kernel as BaseKernel;

/** The setting `app.task` chooses the one scheduled task. */
final class Kernel extends BaseKernel
{
    protected function schedule(Schedule $schedule): void
    {
        $talk = function (): void {
            say('running');
            hear();
        };
        // Logs its start, then waits for a line.
        $background = 'sh -c \'echo started >>runs; read line <gate\'';
        $command = fn () => $schedule->exec(config('app.under') . ' bash task.sh')->withoutOverlapping();
        match (config('app.task')) {
            'foreground' => $schedule->call($talk)->name('report')->withoutOverlapping(),
            'background' => $schedule->exec($background)->withoutOverlapping()->runInBackground(),
            'command' => $command(),
            'command in background' => $command()->runInBackground(),
            'command under sudo' => $command()->runInBackground()->user('root'),
            'one server' => $schedule->call(fn () => say('running'))->name('report')->onOneServer(),
            'unique job' => $schedule->job(new UniqueJob('a'), connection: config('app.connection')),
            null => null,
        };
    }
}
