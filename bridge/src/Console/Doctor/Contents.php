<?php

declare(strict_types=1);

namespace RsIpc\Console\Doctor;

use RsBackendException;
use SensitiveParameter;

/** @internal The checks that ask the back end itself. */
final class Contents
{
    /** @return list<Finding> */
    public static function check(#[SensitiveParameter] string $backend): array
    {
        try {
            $inventory = rsipc_inspect($backend);
        } catch (RsBackendException $refusal) {
            // The extension's messages put the remedy, where there is one, after the first sentence.
            $parts = preg_split('/\. (?=[A-Z])/', $refusal->getMessage(), 2) ?: [];
            $fix = $parts[1] ?? 'Check the DSN, and that what it names is there and lets this user in';
            return [new Finding('access', $parts[0] ?? '', $fix)];
        }

        $findings = [new Finding('access', 'this user can read the namespace')];
        foreach ($inventory['unreadable'] as $it) {
            $words = "{$it['kind']} -- '" . str_replace("'", "'\\''", $it['name']) . "'";
            $findings[] = new Finding('unreadable', "{$it['location']}: {$it['error']}", match ($it['cause']) {
                'damaged' => "Stop what uses it, then delete it and all that it held: rsipc destroy $words",
                'newer' => 'Upgrade rsipc for this PHP, or give it another namespace',
                default => 'Make it a regular file that this user can read and write, or move it away',
            });
        }
        foreach ($inventory['tables'] as $table) {
            [$used, $size, $limit] = [(int) $table['used'], (int) $table['size'], $table['limit']];
            if ($limit && !$table['evictions'] && self::isNearlyFull($used, $size, $limit)) {
                $fix = 'Construct it with a larger $size, or with evict: true';
                $findings[] = new Finding('room', "the table \"{$table['name']}\" is nearly full", $fix);
            }
        }
        foreach ($inventory['servers'] as ['address' => $at, 'evictionPolicy' => $policy, 'maxMemory' => $limit]) {
            $findings[] = match (true) {
                $policy === null => new Finding(
                    'eviction',
                    "$at does not tell its policy",
                    'Allow this ACL user INFO, or see for yourself that maxmemory-policy is noeviction',
                ),
                $policy === 'noeviction' || $limit === 0 => new Finding('eviction', "$at evicts nothing"),
                default => new Finding(
                    'eviction',
                    "$at has the policy $policy, so when it is full it drops locks that are held",
                    'Set maxmemory-policy noeviction, or give rsipc a server of its own',
                ),
            };
        }
        return $findings;
    }

    /** Tiny entries fill a table while a quarter of its limit is still unused, so its allocated size counts too. */
    private static function isNearlyFull(int $used, int $size, int $limit): bool
    {
        return $used > 0.9 * $limit || ($size > 0.85 * $limit && $used > 0.8 * $size);
    }
}
