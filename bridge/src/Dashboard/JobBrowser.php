<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsIpc\Operations\Scope;

/** @internal Pages of jobs, with what a person needs of each. */
final class JobBrowser
{
    private const PAGE = 25;
    private const MOST_RUNNING = 100;
    private const LONGEST_LIST = 400;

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
        // One at a time, since each payload may take 64 MiB.
        while (($job = $source->page($state, 1, $after)[0] ?? null) !== null) {
            if (count($jobs) === $limit || ($jobs !== [] && $this->budget->isSpent())) {
                return ['jobs' => $jobs, 'next' => rawurlencode((string) $after)];
            }
            $jobs[] = self::describe($job);
            $after = $job['cursor'];
        }
        return ['jobs' => $jobs, 'next' => null];
    }

    /**
     * A broker has no cursor, and reading can change its order. So it gives a longer list in place of a next page.
     *
     * @return array{jobs: list<array<array-key, mixed>>, isWhole: bool, more: ?int} `more` is the next `$length`
     */
    public function firstFailed(string $queue, ?string $length): array
    {
        $range = ['options' => ['min_range' => 1, 'max_range' => self::LONGEST_LIST]];
        $limit = filter_var($length ?? self::PAGE, FILTER_VALIDATE_INT, $range)
            ?: throw new Refusal(400, 'The parameter "length" must be from 1 to ' . self::LONGEST_LIST . '.');
        $jobs = [];
        foreach ($this->scope->jobs($queue)->each('failed', $limit + 1) as $job) {
            if (count($jobs) === $limit) {
                $more = $limit < self::LONGEST_LIST ? min(2 * $limit, self::LONGEST_LIST) : null;
                return ['jobs' => $jobs, 'isWhole' => false, 'more' => $more];
            }
            $jobs[] = self::describe($job);
        }
        return ['jobs' => $jobs, 'isWhole' => true, 'more' => null];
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
