<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Text;
use RsIpc\Operations\Existing;
use SensitiveParameter;
use Symfony\Component\Console\Input\InputArgument;
use ValueError;

/** @internal */
final class Destroy extends Command
{
    protected function configure(): void
    {
        $this->setName('destroy')
            ->setDescription('Delete a table, a queue, an atomic or a rate limiter, with all that it holds')
            ->addArgument('kind', InputArgument::REQUIRED, 'table, queue, atomic, limiter, or a damaged kind')
            ->addArgument('name', InputArgument::REQUIRED, 'Its name');
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        $kind = strtolower(trim($arguments->word('kind')));
        $name = $arguments->word('name');
        if (!rsipc_remove_damaged($kind, $name, $backend)) {
            $doomed = match ($kind) {
                'table' => Existing::table($name, $backend),
                'queue' => Existing::queue($name, $backend),
                'atomic' => Existing::atomic($name, $backend),
                'limiter' => Existing::limiter($name, $backend),
                default => throw new ValueError(
                    "The kind must be table, queue, atomic or limiter, not \"$kind\", "
                    . 'unless `rsipc status` lists it as damaged',
                ),
            };
            $doomed->destroy();
        }
        $text = sprintf('Destroyed the %s "%s".', $kind, Text::escaped($name));
        $answer->give(['kind' => $kind, 'name' => $name], $text);
        return self::SUCCESS;
    }
}
