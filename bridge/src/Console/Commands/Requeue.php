<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Existing;
use RsIpc\Console\Text;
use SensitiveParameter;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;
use ValueError;

/** @internal */
final class Requeue extends Command
{
    protected function configure(): void
    {
        $this->setName('requeue')
            ->setDescription('Put failed jobs back in their queue')
            ->addArgument('queue', InputArgument::REQUIRED, "The queue's name")
            ->addArgument('ids', InputArgument::IS_ARRAY, 'The jobs, as `rsipc failed` lists them')
            ->addOption('all', 'a', InputOption::VALUE_NONE, 'Every job that has failed');
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        $ids = array_unique($arguments->words('ids'));
        if ($arguments->flag('all') === ($ids !== [])) {
            throw new ValueError('Give either the ids of jobs or --all');
        }
        $queue = Existing::queue($arguments->word('queue'), $backend);
        $requeued = array_values(array_filter($ids, $queue->requeue(...)));
        // In batches, for the payloads' sake, and no more than there were, since jobs may fail again.
        $left = $ids === [] ? $queue->counts()['failed'] : 0;
        while ($left > 0 && ($batch = array_map(strval(...), array_keys($queue->failed(min($left, 20))))) !== []) {
            array_push($requeued, ...array_filter($batch, $queue->requeue(...)));
            $left -= count($batch);
        }

        $unknown = array_values(array_diff($ids, $requeued));
        $complain = static fn (string $id): string => 'No failed job is "' . Text::escaped($id) . '".';
        $text = implode("\n", ['Requeued: ' . count($requeued), ...array_map($complain, $unknown)]);
        $answer->give(['requeued' => $requeued, 'unknown' => $unknown], $text);
        return $unknown === [] ? self::SUCCESS : self::FAILURE;
    }
}
