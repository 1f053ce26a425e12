<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\JobsCommand;
use RsIpc\Operations\Jobs;

/** @internal */
final class Requeue extends JobsCommand
{
    protected function configure(): void
    {
        $this->setName('requeue')->setDescription('Put failed jobs back in their queue');
        parent::configure();
    }

    protected function outcome(): string
    {
        return 'requeued';
    }

    protected function usualStates(): array
    {
        return ['failed'];
    }

    protected function complaint(string $id): string
    {
        return "No failed job is \"$id\".";
    }

    protected function apply(Jobs $jobs, string $id): bool
    {
        return $jobs->requeue($id);
    }
}
