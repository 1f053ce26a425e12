<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\JobsCommand;
use RsIpc\Operations\Jobs;

/** @internal */
final class Cancel extends JobsCommand
{
    protected function configure(): void
    {
        $this->setName('cancel')->setDescription('Fail jobs that have not ended, so that they can still be requeued');
        parent::configure();
    }

    protected function outcome(): string
    {
        return 'cancelled';
    }

    protected function usualStates(): array
    {
        return ['ready', 'delayed'];
    }

    protected function possibleStates(): array
    {
        return ['ready', 'delayed', 'running'];
    }

    protected function complaint(string $id): string
    {
        return "No job that has yet to end is \"$id\".";
    }

    protected function apply(Jobs $jobs, string $id): bool
    {
        return $jobs->cancel($id);
    }
}
