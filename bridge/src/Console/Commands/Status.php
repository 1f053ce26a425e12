<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsBackendException;
use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Overview;
use RsIpc\Console\ScopedCommand;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;

/** @internal */
final class Status extends ScopedCommand
{
    protected function configure(): void
    {
        $limit = 'List at most this many of each kind. By default ' . Overview::ROWS . ', and all in JSON';
        $this->setName('status')
            ->setDescription('Show how full the namespace is, and its locks, queues, tables, atomics and limiters')
            ->addArgument('filter', InputArgument::OPTIONAL, 'Only names that contain this text', '')
            ->addOption('limit', 'l', InputOption::VALUE_REQUIRED, $limit)
            ->addOption('all', 'a', InputOption::VALUE_NONE, 'List everything')
            ->addQueueOption();
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        [$data, $texts, $status] = [[], [], self::SUCCESS];
        foreach ($scopes as $scope) {
            try {
                $overview = Overview::of($scope, $arguments, $answer);
            } catch (RsBackendException $failure) {
                // One server that is down must not hide the other namespaces.
                $answer->error(ltrim("$scope->label {$scope->name()}: {$failure->getMessage()}"));
                $status = self::FAILURE;
                continue;
            }
            $data[] = $this->isInApplication() ? ['settings' => $scope->label] + $overview->data() : $overview->data();
            $texts[] = $answer->isJson ? '' : $overview->text();
        }
        if ($data !== []) {
            $answer->give($this->isInApplication() ? $data : $data[0], implode("\n\n\n", $texts));
        }
        return $status;
    }
}
