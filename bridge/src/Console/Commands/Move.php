<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Invocation;
use RsIpc\Console\Text;
use RsIpc\Operations\Existing;
use SensitiveParameter;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;
use ValueError;

/** @internal */
final class Move extends Command
{
    protected function configure(): void
    {
        $this->setName('move')
            ->setDescription("Move a queue's jobs to another back end")
            ->addArgument('queue', InputArgument::REQUIRED, "The queue's name")
            ->addOption('to', null, InputOption::VALUE_REQUIRED, 'The DSN that is to have them')
            ->addOption('timeout', 't', InputOption::VALUE_REQUIRED, 'Seconds to wait for jobs that are held', '60');
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        Invocation::hidePasswords();
        $name = $arguments->word('queue');
        $to = $arguments->option('to') ?: throw new ValueError('Say where to, as in --to=local://');
        $moved = rsipc_move_queue($name, $backend, $to, $arguments->seconds('timeout'));
        if ($moved === 0 && !Existing::has('queue', $name, $to)) {
            Existing::queue($name, $backend);
        }
        $text = sprintf('Moved %d %s of "%s".', $moved, $moved === 1 ? 'job' : 'jobs', Text::escaped($name));
        $answer->give(['queue' => $name, 'moved' => $moved], $text);
        return self::SUCCESS;
    }
}
