<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\Operations\Jobs;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;
use ValueError;

/** @internal Does one thing to some jobs of a queue: those with given ids, or all that fit. */
abstract class JobsCommand extends ScopedCommand
{
    /** What it has done to a job, such as `requeued`. */
    abstract protected function outcome(): string;

    /** @return non-empty-list<string> those in which it looks when it is not given ids */
    abstract protected function usualStates(): array;

    /** Why it could not be done to this id. */
    abstract protected function complaint(string $id): string;

    abstract protected function apply(Jobs $jobs, string $id): bool;

    /** @return non-empty-list<string> what --state may be */
    protected function possibleStates(): array
    {
        return $this->usualStates();
    }

    protected function isFinal(): bool
    {
        return false;
    }

    protected function configure(): void
    {
        $all = 'Every job that is ' . implode(' or ', $this->usualStates());
        $this->addArgument('queue', InputArgument::REQUIRED, "The queue's name")
            ->addArgument('ids', InputArgument::IS_ARRAY, 'The jobs, as `rsipc jobs` lists them')
            ->addOption('all', 'a', InputOption::VALUE_NONE, $all)
            ->addOption('state', 's', InputOption::VALUE_REQUIRED, 'Every job that is in one of these states')
            ->addOption('match', 'm', InputOption::VALUE_REQUIRED, 'Only those whose payload or error has this text')
            ->addOption('dry-run', null, InputOption::VALUE_NONE, 'List their ids, and change nothing');
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        $given = array_values(array_unique($arguments->words('ids')));
        $match = $arguments->text('match');
        $states = $arguments->choices('state', $this->possibleStates());
        if (($arguments->flag('all') || $states !== null || $match !== null) === ($given !== [])) {
            throw new ValueError('Give either the ids of jobs, or --all, --state or --match');
        }
        $states ??= $this->usualStates();
        $jobs = self::jobs($scopes, $arguments->word('queue'));
        // All are found first, since a job that is changed may come round again.
        $ids = $given ?: self::find($jobs, $states, $match);
        if ($arguments->flag('dry-run')) {
            $lines = ["Would be {$this->outcome()}: " . count($ids), ...array_map(Text::escaped(...), $ids)];
            $answer->give(['matching' => $ids], implode("\n", $lines));
            return self::SUCCESS;
        }
        if ($given === [] && $ids !== [] && $this->isFinal()) {
            $what = count($ids) . ' jobs that are ' . implode(' or ', $states);
            $arguments->confirm($answer, "$what will be {$this->outcome()}, which cannot be undone.");
        }

        $changed = array_values(array_filter($ids, fn (string $id): bool => $this->apply($jobs, $id)));
        $unknown = array_values(array_diff($given, $changed));
        $complaints = array_map(fn (string $id): string => $this->complaint(Text::escaped($id)), $unknown);
        $text = implode("\n", [ucfirst($this->outcome()) . ': ' . count($changed), ...$complaints]);
        $answer->give([$this->outcome() => $changed, 'unknown' => $unknown], $text);
        return $unknown === [] ? self::SUCCESS : self::FAILURE;
    }

    /**
     * @param list<string> $states
     * @return list<string>
     */
    private static function find(Jobs $jobs, array $states, ?string $match): array
    {
        $ids = [];
        foreach ($states as $state) {
            foreach ($jobs->each($state) as $job) {
                if ($match === null || JobList::mentions($job, $match)) {
                    $ids[$job['id']] = $job['id'];
                }
            }
        }
        return array_values($ids);
    }
}
