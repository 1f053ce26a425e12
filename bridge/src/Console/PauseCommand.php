<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\Operations\Jobs;
use Symfony\Component\Console\Input\InputArgument;

/** @internal Pauses queues, or resumes them. */
abstract class PauseCommand extends ScopedCommand
{
    /** @var bool */
    protected const PAUSES = true;

    protected function configure(): void
    {
        $this->addArgument('queues', InputArgument::REQUIRED | InputArgument::IS_ARRAY, 'Their names');
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        // All are found first, so that one misspelt name changes nothing.
        $queues = array_map(static fn (string $name): Jobs => self::jobs($scopes, $name), $arguments->words('queues'));
        $lines = [];
        foreach ($queues as $queue) {
            static::PAUSES ? $queue->pause() : $queue->resume();
            $lines[] = sprintf('%s "%s".', static::PAUSES ? 'Paused' : 'Resumed', Text::escaped($queue->name));
        }
        $answer->give(['queues' => array_column($queues, 'name'), 'paused' => static::PAUSES], implode("\n", $lines));
        return self::SUCCESS;
    }
}
