<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Text;
use RsLock;
use SensitiveParameter;
use Symfony\Component\Console\Input\InputArgument;

/** @internal */
final class Unlock extends Command
{
    protected function configure(): void
    {
        $this->setName('unlock')
            ->setDescription('End every hold on a lock, whoever has it')
            ->setHelp('A holder that lives goes on working, now beside the next one. The status is 1 if it was free.')
            ->addArgument('name', InputArgument::REQUIRED, "The lock's name");
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        $name = $arguments->word('name');
        ['locks' => $locks, 'unreadable' => $unreadable] = rsipc_inspect($backend);
        // Opening a lock would create a namespace that was misspelt.
        $mayBeHeld = $locks !== [] || array_intersect(array_column($unreadable, 'kind'), ['lock', 'file']) !== [];
        $wasHeld = $mayBeHeld && (new RsLock($name, backend: $backend))->forceRelease();
        $text = sprintf($wasHeld ? 'Unlocked "%s".' : 'Nobody holds "%s".', Text::escaped($name));
        $answer->give(['name' => $name, 'unlocked' => $wasHeld], $text);
        return $wasHeld ? self::SUCCESS : self::FAILURE;
    }
}
