<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Overview;
use SensitiveParameter;

/** @internal */
final class Status extends Command
{
    protected function configure(): void
    {
        $this->setName('status')->setDescription('Show holders, waiters, atomics, tables, queues and limiters');
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        $overview = Overview::of($backend);
        $answer->give($overview->inventory, $overview->text);
        return self::SUCCESS;
    }
}
