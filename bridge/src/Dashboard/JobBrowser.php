<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsIpc\Operations\Scope;

/** @internal Pages of jobs, with what a person needs of each. */
final class JobBrowser
{
    private const PAGE = 25;
    private const MOST_RUNNING = 100;

    private readonly Budget $budget;

    public function __construct(private readonly Scope $scope)
    {
        $this->budget = new Budget();
    }

    /** @return array{jobs: list<array<array-key, mixed>>, next: ?string} */
    public function page(string $queue, string $state, ?string $after, int $limit = self::PAGE): array
    {
        $source = $this->scope->jobs($queue);
        $jobs = [];
        // One at a time, since each payload may take 64 MiB. But a broker reads every page from the start.
        $step = $source->canList() ? 1 : $limit + 1;
        do {
            $page = $source->page($state, $step, $after);
            foreach ($page as $job) {
                if (count($jobs) === $limit || ($step === 1 && $jobs !== [] && $this->budget->isSpent())) {
                    return ['jobs' => $jobs, 'next' => rawurlencode((string) $after)];
                }
                $jobs[] = self::describe($job);
                $after = $job['cursor'];
            }
        } while (count($page) === $step);
        return ['jobs' => $jobs, 'next' => null];
    }

    /** @return array{jobs: list<array<array-key, mixed>>, isWhole: bool} of all queues */
    public function running(): array
    {
        $jobs = [];
        foreach ($this->scope->inspect(holds: false, estimate: true)['queues'] as $queue) {
            if ($queue['running']) {
                $page = $this->page($queue['name'], 'running', null, self::MOST_RUNNING - count($jobs));
                foreach ($page['jobs'] as $job) {
                    $jobs[] = ['queue' => Display::name($queue['name'], $queue['label'])] + $job;
                }
                if ($page['next'] !== null) {
                    return ['jobs' => $jobs, 'isWhole' => false];
                }
            }
        }
        return ['jobs' => $jobs, 'isWhole' => true];
    }

    /**
     * @param array<string, mixed> $job as RsQueue::jobs() gives it
     * @return array<array-key, mixed>
     */
    private static function describe(array $job): array
    {
        $lines = static fn (mixed $text): ?string => is_string($text) ? Display::lines($text) : null;
        $payload = $job['payload'] ?? null;
        $shown = [
            'id' => Display::name((string) $job['id']),
            'title' => $payload === null ? null : Preview::title($payload),
            'payload' => $payload === null ? null : Preview::of($payload),
            'result' => isset($job['result']) ? Preview::of($job['result']) : null,
            'error' => $lines($job['error'] ?? null),
            'trace' => $lines($job['trace'] ?? null),
        ];
        return $shown + Display::fields(array_diff_key($job, $shown, ['cursor' => true]));
    }
}
