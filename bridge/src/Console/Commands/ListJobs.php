<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\JobList;
use RsIpc\Console\ScopedCommand;
use RsIpc\Console\Text;
use RsIpc\Operations\Jobs;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;

/**
 * @internal
 * @psalm-import-type Job from Jobs
 */
final class ListJobs extends ScopedCommand
{
    private const HEADINGS = ['ID', 'STATE', 'ATTEMPTS', 'AGE', 'DETAIL', 'PAYLOAD'];

    protected function configure(): void
    {
        $states = 'Some of ' . implode(', ', Jobs::STATES) . '. By default all but done';
        $this->setName('jobs')
            ->setDescription("List a queue's jobs, the next to run first")
            ->setHelp('With --json, payloads, errors and traces are whole.')
            ->addArgument('queue', InputArgument::REQUIRED, "The queue's name")
            ->addOption('state', 's', InputOption::VALUE_REQUIRED, $states)
            ->addOption('match', 'm', InputOption::VALUE_REQUIRED, 'Only those whose payload or error has this text')
            ->addOption('limit', 'l', InputOption::VALUE_REQUIRED, 'List at most this many of each state', '20');
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        [$limit, $match] = [$arguments->integer('limit', 1), $arguments->text('match')];
        $states = $arguments->choices('state', Jobs::STATES);
        $queue = self::jobs($scopes, $arguments->word('queue'));
        $notes = $states === null && !$queue->canList() ? ['A broker shows only the jobs that have failed.'] : [];
        $states ??= $queue->canList() ? ['running', 'ready', 'delayed', 'failed'] : ['failed'];
        [$jobs, $rows] = [[], []];
        foreach ($states as $state) {
            $left = $limit;
            foreach ($queue->each($state) as $job) {
                if ($match !== null && !JobList::mentions($job, $match)) {
                    continue;
                }
                if ($left-- === 0) {
                    $notes[] = "More jobs are $state: raise --limit, or narrow the list with --match.";
                    break;
                }
                $rows[] = self::row($job);
                $values = ['payload' => JobList::plain($job['payload']), 'result' => JobList::plain($job['result'])];
                $jobs[] = array_diff_key(array_replace($job, $values), ['cursor' => true]);
            }
        }
        $list = $rows === [] ? 'There is no such job.' : Text::columns(self::HEADINGS, $rows);
        $answer->give($jobs, implode("\n", [$list, ...$notes]));
        return self::SUCCESS;
    }

    /**
     * @param Job $job
     * @return list<string|int|null>
     */
    private static function row(array $job): array
    {
        $dueIn = (float) $job['dueAt'] - microtime(true);
        $detail = match ($job['state']) {
            'running' => rtrim(implode(' ', [$job['worker'], Text::percent($job['progress']), $job['message']])),
            'delayed' => $dueIn > 0 ? 'due in ' . (string) Text::duration($dueIn) : 'behind its group',
            'done' => Text::json($job['result']),
            default => $job['error'],
        };
        return [
            $job['id'],
            $job['state'],
            $job['attempts'],
            Text::since($job['pushedAt']),
            $detail === null ? null : JobList::start($detail),
            $job['state'] === 'done' ? null : JobList::summary($job['payload']),
        ];
    }
}
