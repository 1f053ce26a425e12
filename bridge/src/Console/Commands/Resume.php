<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\PauseCommand;

/** @internal */
final class Resume extends PauseCommand
{
    protected const PAUSES = false;

    protected function configure(): void
    {
        $this->setName('resume')->setDescription('End the pause of these queues');
        parent::configure();
    }
}
