<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\JobsCommand;
use RsIpc\Operations\Jobs;

/** @internal */
final class Forget extends JobsCommand
{
    protected function configure(): void
    {
        $this->setName('forget')->setDescription('Delete jobs that are not running');
        parent::configure();
    }

    protected function outcome(): string
    {
        return 'forgotten';
    }

    protected function usualStates(): array
    {
        return ['failed'];
    }

    protected function possibleStates(): array
    {
        return ['failed', 'ready', 'delayed', 'done'];
    }

    protected function isFinal(): bool
    {
        return true;
    }

    protected function complaint(string $id): string
    {
        return "There is no job \"$id\", or it is running.";
    }

    protected function apply(Jobs $jobs, string $id): bool
    {
        return $jobs->forget($id);
    }
}
