<?php

declare(strict_types=1);

function sysvDsn(): string
{
    $dsn = 'sysv://' . uniqueName();
    // A killed holder's set stays until its name is used again.
    defer(fn () => array_map(fn (int $id) => runCommand(['ipcrm', '-s', "$id"]), sysvSetsOf($dsn)));
    return $dsn;
}

/** A key that no set has yet. */
function sysvKey(): int
{
    $key = random_int(1 << 16, 1 << 30);
    defer(fn () => exec("ipcrm -S $key 2>&1"));
    return $key;
}

/**
 * Reads the labels that docs/formats/sysv.md describes.
 *
 * @return array<int, int> the id of each of the namespace's sets, by key
 */
function sysvSetsOf(string $dsn): array
{
    $wanted = array_values(unpack('C8', hash('sha256', explode('?', $dsn)[0], true)));
    $sets = [];
    foreach (array_slice(file('/proc/sysvipc/sem'), 1) as $line) {
        [$key, $id] = sscanf($line, '%d %d');
        preg_match_all('/^\d+ +(\d+)/m', (string) shell_exec("ipcs -s -i $id 2>&1"), $values);
        if (array_map('intval', array_slice($values[1], 3, 8)) === $wanted) {
            $sets[$key] = $id;
        }
    }
    return $sets;
}
