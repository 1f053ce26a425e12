<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsIpc\Console\Text;
use SensitiveParameter;

/** @internal The checks of what a local back end stands on. */
final class Machine
{
    /** With less, a small site's cache and sessions would soon be evicted. */
    private const LEAST_ROOM = 32 * 2 ** 20;
    private const DATA_FOLDER = '/var/lib/rsipc';
    /** systemd spares the users below this. */
    private const FIRST_ORDINARY_USER = 1000;

    /** @return list<Finding> */
    public static function check(#[SensitiveParameter] string $backend): array
    {
        $match = [];
        if (!preg_match('#^(local|shm|flock|sysv)://([^?]*)#i', $backend, $match)) {
            return [];
        }
        $scheme = strtolower($match[1] ?? '');
        $place = rawurldecode(rtrim(trim($match[2] ?? ''), '/'));
        $actsForAnother = preg_match('/[?&]\s*(user|group|keep|key)\s*=/i', $backend) === 1;
        if ($scheme === 'sysv') {
            return [self::removeIpc(posix_geteuid())];
        }

        $folder = str_starts_with($place, '/') ? $place : '/dev/shm/rsipc' . ($place === '' ? '' : "-$place");
        $existing = self::nearestExisting($folder);
        $owner = $existing === $folder ? (int) fileowner($folder) : self::creator($backend);
        $findings = [self::permissions($folder, $existing, $owner === 0 && !$actsForAnother)];
        if ($scheme !== 'flock') {
            $findings[] = self::room($existing);
        }
        if ($scheme === 'local') {
            $findings[] = self::dataFolder($backend);
        }
        if (str_starts_with((string) realpath($existing) . '/', '/dev/shm/')) {
            $findings[] = self::removeIpc($owner);
        }
        return $findings;
    }

    /** The user who will own the namespace once something creates it. */
    private static function creator(#[SensitiveParameter] string $backend): int
    {
        $match = [];
        preg_match('/[?&]\s*user\s*=([^&]*)/i', $backend, $match);
        $user = rawurldecode(trim($match[1] ?? ''));
        return is_numeric($user) ? (int) $user : (posix_getpwnam($user) ?: [])['uid'] ?? posix_geteuid();
    }

    private static function permissions(string $folder, string $existing, bool $isOnlyRoots): Finding
    {
        return match (true) {
            !is_dir($existing) || !is_writable($existing) => new Finding(
                'permissions',
                "this user cannot create files in $existing",
                "Create $folder as root and chown it to this user, or name another folder in the DSN",
            ),
            $isOnlyRoots => new Finding(
                'permissions',
                "$folder is for root alone, so FPM's workers are refused",
                "Run as FPM's user, or add user=www-data to the DSN. If root's folder exists, remove it while unused",
            ),
            default => new Finding('permissions', "this user can write to $folder"),
        };
    }

    private static function nearestExisting(string $path): string
    {
        return file_exists($path) ? $path : self::nearestExisting(dirname($path));
    }

    private static function dataFolder(#[SensitiveParameter] string $backend): Finding
    {
        $match = [];
        preg_match('/[?&]\s*dir\s*=([^&]*)/i', $backend, $match);
        $folder = rawurldecode(trim($match[1] ?? self::DATA_FOLDER));
        $existing = self::nearestExisting($folder);
        if (is_dir($existing) && is_writable($existing)) {
            $free = Text::bytes((float) disk_free_space($existing));
            return new Finding('data folder', "$free are free for queues in $folder");
        }
        $fix = $folder === self::DATA_FOLDER
            ? "For queues, as root run `install -d -m 1777 $folder`, or set dir in the DSN"
            : "Create $folder as root and chown it to this user, or set another dir in the DSN";
        return new Finding('data folder', "this user cannot keep queues in $folder", $fix);
    }

    private static function room(string $folder): Finding
    {
        $free = (float) disk_free_space($folder);
        $fix = 'Enlarge it: mount -o remount,size=256M on its mount point, or --shm-size=256m in Docker';
        $found = sprintf('%s are free for %s', Text::bytes($free), $folder);
        return new Finding('room', $found, $free < self::LEAST_ROOM ? $fix : null);
    }

    private static function removeIpc(int $owner): Finding
    {
        return match (true) {
            !is_dir('/run/systemd/seats') => new Finding('RemoveIPC', 'systemd-logind is not running'),
            $owner < self::FIRST_ORDINARY_USER => new Finding('RemoveIPC', "it spares the system user $owner"),
            !self::logindRemovesIpc() => new Finding('RemoveIPC', 'it is off'),
            default => new Finding(
                'RemoveIPC',
                "systemd deletes the shared memory and semaphores of user $owner at that user's last logout",
                'Set RemoveIPC=no in /etc/systemd/logind.conf and restart systemd-logind, or use a system user',
            ),
        };
    }

    /** The main file, then drop-ins by name. A later folder's file replaces one of the same name. */
    private static function logindRemovesIpc(): bool
    {
        $files = [];
        foreach (['/usr/lib', '/usr/local/lib', '/run', '/etc'] as $root) {
            foreach (glob("$root/systemd/logind.conf") ?: [] as $file) {
                $files[''] = $file;
            }
            foreach (glob("$root/systemd/logind.conf.d/*.conf") ?: [] as $file) {
                $files[basename($file)] = $file;
            }
        }
        ksort($files, SORT_STRING);
        $values = [];
        $read = static fn (string $file): string => (string) @file_get_contents($file);
        $settings = implode("\n", array_map($read, $files));
        preg_match_all('/^\s*RemoveIPC\s*=\s*(\S+)/m', $settings, $values);
        return filter_var(array_reverse($values[1] ?? [])[0] ?? 'yes', FILTER_VALIDATE_BOOL);
    }
}
