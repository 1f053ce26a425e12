<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\JobList;
use RsIpc\Console\ScopedCommand;
use RsIpc\Console\Text;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;

/** @internal */
final class Failed extends ScopedCommand
{
    protected function configure(): void
    {
        $this->setName('failed')
            ->setDescription("List a queue's failed jobs")
            ->addArgument('queue', InputArgument::REQUIRED, "The queue's name")
            ->addOption('limit', 'l', InputOption::VALUE_REQUIRED, 'List at most this many', '100');
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        $limit = $arguments->integer('limit', 1);
        [$jobs, $rows] = [[], []];
        foreach (self::jobs($scopes, $arguments->word('queue'))->each('failed') as $job) {
            $jobs[] = ['id' => $job['id'], 'error' => $job['error'], 'payload' => JobList::plain($job['payload'])];
            $rows[] = [$job['id'], JobList::start((string) $job['error']), JobList::summary($job['payload'])];
            if (count($jobs) === $limit) {
                break;
            }
        }
        $answer->give($jobs, $rows === [] ? 'No job has failed.' : Text::columns(['ID', 'ERROR', 'PAYLOAD'], $rows));
        return self::SUCCESS;
    }
}
