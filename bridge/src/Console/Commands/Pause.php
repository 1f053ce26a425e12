<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\PauseCommand;

/** @internal */
final class Pause extends PauseCommand
{
    protected const PAUSES = true;

    protected function configure(): void
    {
        $this->setName('pause')
            ->setDescription('Give out no more jobs of these queues. Pushes go on, and running jobs finish');
        parent::configure();
    }
}
