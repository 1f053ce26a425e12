<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsIpc\Console\Text;
use RsIpc\Operations\Scope;
use RsIpc\Operations\Shares;

/**
 * The checks that data can be read, has room to grow, and is not evicted.
 *
 * @internal
 * @psalm-import-type Inventory from Scope
 * @psalm-import-type Storage from Scope as Place
 * @psalm-import-type Table from Scope
 * @psalm-import-type Unreadable from Scope
 */
final class Storage
{
    /** Evicting tables keep a Redis a little below this. */
    private const NEARLY_FULL = 0.9;
    /** Queues are refused on a full disk even while they are small. */
    private const LEAST_DISK = 32 * 2 ** 20;

    /**
     * @param Inventory $inventory
     * @return list<Finding>
     */
    public static function check(array $inventory): array
    {
        $unreadable = array_map(self::unreadable(...), $inventory['unreadable']);
        $findings = [
            ...Finding::summary('unreadable', $unreadable, 'nothing is damaged'),
            ...array_map(self::room(...), $inventory['storage']),
        ];
        foreach (array_filter($inventory['tables'], self::isNearlyFull(...)) as $table) {
            $fix = 'Construct it with a larger $size, or with evict: true';
            $findings[] = new Finding('room', "the table \"{$table['name']}\" is nearly full", $fix);
        }
        foreach ($inventory['namespace']['scheme'] === 'redis' ? $inventory['servers'] : [] as $server) {
            $findings[] = self::eviction($server['address'], $server['evictionPolicy'], $server['maxMemory']);
        }
        return $findings;
    }

    /** @param Unreadable $it */
    private static function unreadable(array $it): Finding
    {
        return new Finding('unreadable', "{$it['location']}: {$it['error']}", match (true) {
            $it['kind'] === Scope::FAILED_JOBS => 'Repair that: the framework cannot record a failure meanwhile',
            $it['kind'] === 'server' => 'Start that server, or take it out of the DSN',
            $it['cause'] === 'damaged' => 'Stop what uses it, then delete it and all that it held: '
                . "rsipc destroy {$it['kind']} -- " . Text::shellWord($it['name']),
            $it['cause'] === 'newer' => 'Upgrade rsipc for this PHP, or give it another namespace',
            default => 'Make it a regular file that this user can read and write, or move it away',
        });
    }

    /** @param Place $storage */
    private static function room(array $storage): Finding
    {
        ['kind' => $kind, 'location' => $location, 'free' => $free] = $storage;
        $isTight = (float) Shares::storageFill($storage) >= self::NEARLY_FULL
            || $free === 0
            || ($kind === 'disk' && $free !== null && $free < self::LEAST_DISK);
        $found = "$location " . ($isTight ? 'is nearly full, with ' : 'has ') . Text::usage($storage);
        return new Finding('room', $found, $isTight ? match ($kind) {
            'memory' => 'Raise max_size in the DSN or enlarge that file system (Docker: --shm-size), '
                . 'or shrink the largest of what `rsipc status` lists',
            'disk' => 'Free some of that disk, work off the queues, or forget failed jobs',
            'redis' => "Raise that server's maxmemory, or delete data from it",
        } : null);
    }

    /**
     * Tiny entries fill a table while a quarter of its limit is still unused, so its allocated size counts too.
     *
     * @param Table $table
     */
    private static function isNearlyFull(array $table): bool
    {
        [$used, $size, $limit] = [(int) $table['used'], (int) $table['size'], $table['limit']];
        return $limit && !$table['evictions']
            && ($used > self::NEARLY_FULL * $limit || ($size > 0.85 * $limit && $used > 0.8 * $size));
    }

    private static function eviction(string $server, ?string $policy, ?int $limit): Finding
    {
        return match (true) {
            $policy === null => new Finding(
                'eviction',
                "$server does not tell its policy",
                'Allow this ACL user INFO, or see for yourself that maxmemory-policy is noeviction',
            ),
            $policy === 'noeviction' || $limit === 0 => new Finding('eviction', "$server evicts nothing"),
            default => new Finding(
                'eviction',
                "$server has the policy $policy, so when it is full it drops locks that are held",
                'Set maxmemory-policy noeviction, or give rsipc a server of its own',
            ),
        };
    }
}
