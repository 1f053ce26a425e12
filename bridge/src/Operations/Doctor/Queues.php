<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsIpc\Console\Text;
use RsIpc\Operations\Existing;
use RsIpc\Operations\Scope;

/**
 * The checks that jobs can be pushed, get run, and outlast a restart.
 *
 * @internal
 * @psalm-import-type Queue from Scope
 */
final class Queues
{
    /** A queue can fill in minutes, so this is lower than for other storage. */
    private const NEARLY_FULL = 0.8;

    /**
     * @param list<Queue> $queues
     * @return list<Finding>
     */
    public static function check(Scope $scope, array $queues): array
    {
        if ($queues === []) {
            $cannotList = $scope->dsn()->hasScheme('amqp');
            return $cannotList ? [new Finding('workers', 'no queue was checked: name them with --queue')] : [];
        }
        [$problems, $unsure] = [[], []];
        foreach ($queues as $queue) {
            $problems[] = self::room($scope, $queue);
            $problems[] = self::workers($scope, $queue);
            $problems[] = self::pause($scope, $queue);
            $problems[] = self::volatility($scope, $queue);
            if ($queue['ready'] > 0 && $queue['workers'] === null) {
                $unsure[] = $queue['label'];
            }
        }
        $summary = static fn (string $check, string $otherwise): array => Finding::summary($check, array_values(
            array_filter(array_filter($problems), static fn (Finding $it): bool => $it->check === $check),
        ), $otherwise);
        $isKnown = !in_array(null, array_column($queues, 'durable'), true);
        $durable = $isKnown ? 'jobs outlast a restart' : 'no queue is known to lose its jobs at a restart';
        $attended = $unsure === []
            ? 'no ready job lacks a worker'
            : 'not checked: the back end does not tell who works on "' . implode('", "', $unsure) . '"';
        return [
            ...$summary('room', 'no queue is near a limit of its own'),
            ...$summary('workers', $attended),
            ...$summary('paused', 'no ready job is held up by a pause'),
            ...$summary('volatile', $durable),
        ];
    }

    /** @param Queue $queue */
    private static function room(Scope $scope, array $queue): ?Finding
    {
        if ((float) $queue['fill'] < self::NEARLY_FULL) {
            return null;
        }
        $found = sprintf(
            'the queue "%s" is %s full, and pushes fail at its limit of %s',
            $queue['label'],
            Text::percent($queue['fill']),
            Text::bytes($queue['limit']),
        );
        $forget = self::command($scope, 'forget --all', $queue);
        return new Finding('room', $found, "Run more workers, raise its size, or forget its failed jobs: $forget");
    }

    /** @param Queue $queue */
    private static function workers(Scope $scope, array $queue): ?Finding
    {
        // A worker of an earlier release shows only by its job.
        if ($queue['ready'] === 0 || $queue['workers'] !== 0 || $queue['running'] || $queue['paused']) {
            return null;
        }
        $fix = 'Start a worker. If one is running, it has another DSN or another name for the queue';
        return self::holdsFailedMessages($scope, $queue['name'])
            ? null
            : new Finding('workers', "the queue \"{$queue['label']}\" has no worker, and " . self::work($queue), $fix);
    }

    /** @param Queue $queue */
    private static function pause(Scope $scope, array $queue): ?Finding
    {
        $found = "the queue \"{$queue['label']}\" is paused, and " . self::work($queue);
        return $queue['paused'] && $queue['ready'] > 0
            ? new Finding('paused', $found, self::command($scope, 'resume', $queue))
            : null;
    }

    /** @param Queue $queue */
    private static function volatility(Scope $scope, array $queue): ?Finding
    {
        [$cause, $fix] = match (rsipc_namespace($scope->dsn()->reveal())['scheme']) {
            'redis' => ['on a Redis that saves nothing', 'Set appendonly yes on that server'],
            'local' => ['in memory, not on a disk', 'Set dir in the DSN to a folder on a disk. If it is one, '
                . 'an earlier rsipc made the queue: it moves there when this one uses it'],
            'shm' => ['in shared memory', 'Change shm:// to local:// in the DSN, and bring the jobs along with '
                . '`rsipc move`'],
            default => ['in memory', 'Use a back end that keeps jobs on a disk'],
        };
        $found = "the queue \"{$queue['label']}\" is $cause, so a restart loses its jobs";
        $fix .= '. If they may be lost, pass --ignore=volatile';
        return $queue['durable'] === false ? new Finding('volatile', $found, $fix) : null;
    }

    /** Nobody is meant to work on Messenger's failure transport. */
    private static function holdsFailedMessages(Scope $scope, string $name): bool
    {
        $queue = Existing::anyQueue($name, $scope->dsn()->reveal());
        /** @var mixed $payload */
        $payload = $scope->has('list') ? $queue->jobs('ready', 1)[0]['payload'] ?? null : null;
        return str_contains(Text::json($payload), 'SentToFailureTransportStamp');
    }

    /** @param Queue $queue */
    private static function work(array $queue): string
    {
        $waited = Text::since($queue['oldestReadyAt']);
        $jobs = $queue['ready'] === 1 ? '1 job is ready' : number_format($queue['ready']) . ' jobs are ready';
        return $waited === null ? $jobs : "$jobs, the first for $waited";
    }

    /** @param Queue $queue */
    private static function command(Scope $scope, string $words, array $queue): string
    {
        return $scope->conventions->command($words) . ' -- ' . Text::shellWord($queue['name']);
    }
}
