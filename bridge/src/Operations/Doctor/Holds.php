<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsIpc\Console\Text;
use RsIpc\Operations\Existing;
use RsIpc\Operations\Scope;

/**
 * The checks that locks, permits and running jobs will be given back.
 *
 * @internal
 * @psalm-import-type Hold from Scope
 * @psalm-import-type Holder from Scope
 * @psalm-import-type Inventory from Scope
 */
final class Holds
{
    private const MOST_RUNNING_JOBS = 100;
    private const RESUME = 'Resume it with `kill -CONT %1$d`, or end it with `kill -KILL %1$d`';

    /**
     * @param Inventory $inventory
     * @return list<Finding>
     */
    public static function check(Scope $scope, array $inventory, float $old): array
    {
        [$detached, $stopped, $processes] = [[], [], new Processes()];
        foreach (['lock' => $inventory['locks'], 'semaphore' => $inventory['semaphores']] as $kind => $holds) {
            foreach ($holds as $hold) {
                $what = "the $kind \"{$hold['label']}\"";
                $what .= $hold['waiters'] === 0 ? '' : ", for which {$hold['waiters']} wait";
                foreach ($hold['holders'] as $holder) {
                    if ($processes->isStopped($holder['pid'], $holder['host'], $holder['age'])) {
                        $found = "process {$holder['pid']} is stopped while it holds $what";
                        $stopped[] = new Finding('stopped', $found, sprintf(self::RESUME, $holder['pid']));
                    } elseif (self::isOverdue($hold, $holder, $old)) {
                        $age = Text::duration($holder['age']);
                        $found = "a detached hold has stood for $age on $what";
                        $detached[] = new Finding('detached', $found, self::release($scope, $kind, $hold, $holder));
                    }
                }
            }
        }
        foreach ($scope->has('list') ? $inventory['queues'] : [] as $queue) {
            if ($queue['running']) {
                array_push($stopped, ...self::stoppedWorkers($scope, $queue['name'], $queue['label'], $processes));
            }
        }
        $limit = Text::duration($old);
        return [
            ...Finding::summary('detached', $detached, "no hold that is endless or awaited is older than $limit"),
            ...Finding::summary('stopped', $stopped, 'no holder or worker on this machine is stopped'),
        ];
    }

    /**
     * One with a ttl that nobody awaits may be meant to run out.
     *
     * @param Hold $hold
     * @param Holder $holder
     */
    private static function isOverdue(array $hold, array $holder, float $old): bool
    {
        return $holder['detached'] && $holder['age'] !== null && $holder['age'] >= $old
            && ($holder['ttl'] === null || $hold['waiters'] > 0);
    }

    /**
     * @param Hold $hold
     * @param Holder $holder
     */
    private static function release(Scope $scope, string $kind, array $hold, array $holder): string
    {
        return 'Give such holds a ttl. If its work is over, ' . ($kind === 'lock'
            ? 'run: ' . $scope->conventions->command('unlock') . ' -- ' . Text::shellWord($hold['name'])
            : "release() an RsSemaphore that is detached and has the owner \"{$holder['owner']}\"");
    }

    /** @return list<Finding> */
    private static function stoppedWorkers(Scope $scope, string $name, string $label, Processes $processes): array
    {
        $queue = Existing::anyQueue($name, $scope->dsn()->reveal());
        [$findings, $after, $worker] = [[], null, []];
        // One at a time, for the payloads' sake.
        for ($left = self::MOST_RUNNING_JOBS; $left > 0; $left--) {
            $job = $queue->jobs('running', 1, $after)[0] ?? null;
            if ($job === null) {
                break;
            }
            $after = $job['cursor'];
            $pid = preg_match('/^(.*):(\d+)$/', (string) $job['worker'], $worker) ? (int) $worker[2] : null;
            if ($processes->isStopped($pid, $worker[1] ?? null, null)) {
                $found = "process $pid is stopped while it runs the job \"{$job['id']}\" of the queue \"$label\"";
                $findings[] = new Finding('stopped', $found, sprintf(self::RESUME, $pid));
            }
        }
        return $findings;
    }
}
