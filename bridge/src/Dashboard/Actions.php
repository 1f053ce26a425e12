<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsIpc\Operations\Jobs;
use RsIpc\Operations\Scope;

/** @internal What the page's buttons do. */
final class Actions
{
    public function __construct(private readonly Scope $scope)
    {
    }

    /** Gives a sentence that says what was done. */
    public function perform(Request $request): string
    {
        $jobs = fn (): Jobs => $this->scope->jobs($request->required('queue'));
        switch ($request->required('do')) {
            case 'retry':
                return self::outcome($jobs()->requeue($request->required('id')), 'The job is back in its queue.');
            case 'cancel':
                return self::outcome($jobs()->cancel($request->required('id')), 'The job is cancelled.');
            case 'forget':
                return self::outcome($jobs()->forget($request->required('id')), 'The job is forgotten.');
            case 'pause':
                $jobs()->pause();
                return 'The queue is paused. Running jobs will finish.';
            case 'resume':
                $jobs()->resume();
                return 'The queue is resumed.';
            case 'unlock':
                return $this->unlock($request->required('lock'));
            default:
                throw new Refusal(404, 'There is no such action.');
        }
    }

    private function unlock(string $name): string
    {
        $prefixes = $this->scope->conventions->lockPrefixes() ?: [''];
        if (array_filter($prefixes, static fn (string $prefix): bool => str_starts_with($name, $prefix)) === []) {
            throw new Refusal(404, 'This application has no such lock.');
        }
        return $this->scope->unlock($name)
            ? 'The lock is released.'
            : throw new Refusal(409, 'Nobody holds that lock any more.');
    }

    private static function outcome(bool $isDone, string $message): string
    {
        return $isDone ? $message : throw new Refusal(409, 'Nothing was done: the job has moved on.');
    }
}
