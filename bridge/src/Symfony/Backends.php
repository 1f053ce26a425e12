<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use RsIpc\Support\Dsn;
use SensitiveParameter;

/**
 * Reads the DSNs in Symfony's settings.
 *
 * @internal
 */
final class Backends
{
    /** Symfony has stores of its own for redis://, flock:// and amqp://, with data in them. Those need `rsipc+`. */
    private const OURS = '#^\s*(rsipc\b|(local|shm|sysv|memory|gearman|(redis|valkey)s?\+\w+):)#i';

    private readonly Dsn $default;
    private readonly bool $hasOwnDefault;

    public function __construct(#[SensitiveParameter] ?string $default, private readonly string $projectDir)
    {
        $this->default = Dsn::from(self::unprefixed($default ?? ''));
        $this->hasOwnDefault = trim($default ?? '') !== '';
    }

    public static function isOurs(#[SensitiveParameter] mixed $connection): bool
    {
        return is_string($connection) && preg_match(self::OURS, $connection) === 1;
    }

    /**
     * Takes a driver's own options out of a DSN, since the extension refuses what it does not know.
     *
     * @param list<string> $names
     * @return array{string, array<string, string>}
     */
    public static function takeOptions(#[SensitiveParameter] string $dsn, array $names): array
    {
        $parts = explode('?', trim($dsn), 2);
        $kept = [];
        $taken = [];
        foreach (isset($parts[1]) ? explode('&', $parts[1]) : [] as $pair) {
            $option = explode('=', $pair, 2);
            if (in_array($option[0], $names, true)) {
                $taken[$option[0]] = rawurldecode($option[1] ?? '');
            } else {
                $kept[] = $pair;
            }
        }
        return [$parts[0] . ($kept === [] ? '' : '?' . implode('&', $kept)), $taken];
    }

    public function get(#[SensitiveParameter] string $dsn, string $setting): Backend
    {
        $folders = ["$this->projectDir/var", $this->projectDir];
        return preg_match('#^\s*rsipc(://(default/?)?)?\s*$#i', $dsn) === 1
            ? new Backend($this->default, "$setting (through rsipc.backend)", $folders)
            : new Backend(Dsn::from(self::unprefixed($dsn)), $setting, $folders);
    }

    /** Whether its DSN is that of the INI setting rsipc.backend. */
    public function followsIni(Backend $backend): bool
    {
        return $backend->dsn === $this->default && !$this->hasOwnDefault;
    }

    private static function unprefixed(#[SensitiveParameter] string $dsn): string
    {
        return (string) preg_replace('/^\s*rsipc\+/i', '', $dsn);
    }
}
