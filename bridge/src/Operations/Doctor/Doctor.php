<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsBackendException;
use RsIpc\Operations\Scope;

/** @internal Every check of one namespace. It creates and changes nothing. */
final class Doctor
{
    public const CHECKS = [
        'access', 'unreadable', 'room', 'eviction', 'workers', 'paused', 'volatile', 'detached', 'stopped', 'fpm',
        'permissions', 'data folder', 'RemoveIPC',
    ];
    public const OLD = 3600.0;

    /** Of the locks, the most awaited and the oldest are examined. */
    private const MOST_HOLDS = 5000;
    private const MOST_HOLDS_OF_AN_ESTIMATE = 500;

    /**
     * @param float $old the seconds after which a detached hold is suspect
     * @param list<string> $fpm configuration files, in place of those of the FPMs that are running
     * @param bool $estimate for a caller who asks again and again: of very many locks, Redis then reads a sample
     * @return list<Finding>
     */
    public static function examine(Scope $scope, float $old = self::OLD, array $fpm = [], bool $estimate = false): array
    {
        return [
            ...self::contents($scope, $old, $estimate),
            ...Fpm::check($scope, $fpm),
            ...Machine::check($scope->dsn()->reveal()),
        ];
    }

    /** @return list<Finding> */
    private static function contents(Scope $scope, float $old, bool $estimate): array
    {
        try {
            $inventory = $estimate
                ? $scope->inspect(limit: self::MOST_HOLDS_OF_AN_ESTIMATE, estimate: true)
                : $scope->inspect(limit: self::MOST_HOLDS, everyLock: true);
        } catch (RsBackendException $refusal) {
            // The extension's messages put the remedy, where there is one, after the first sentence.
            $parts = preg_split('/\. (?=[A-Z])/', $refusal->getMessage(), 2) ?: [];
            $fix = $parts[1] ?? 'Check the DSN, and that what it names is there and lets this user in';
            return [new Finding('access', $parts[0] ?? '', $fix)];
        }
        return [
            new Finding('access', "this user can read {$scope->name()}"),
            ...Storage::check($inventory),
            ...Queues::check($scope, $inventory['queues']),
            ...Holds::check($scope, $inventory, $old),
        ];
    }
}
