<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsIpc\Operations\Scope;
use RsIpc\Support\Dsn;
use RuntimeException;
use SensitiveParameter;
use ValueError;

/** @internal The check that web requests and the command line get the same namespace from rsipc.backend. */
final class Fpm
{
    /** Users of one namespace that differ in these still get other limits or other locks. */
    private const SHARED_OPTIONS = ['max_size', 'lock_prefix'];

    /**
     * @param list<string> $configurations by default, those of the FPMs that are running
     * @return list<Finding>
     */
    public static function check(Scope $scope, array $configurations): array
    {
        if (PHP_SAPI !== 'cli' || (!$scope->mayFollowIni && $configurations === [])) {
            return [];
        }
        $pools = [];
        foreach ($configurations ?: Processes::fpmConfigurations() as $file) {
            if ($configurations !== [] && !(is_file($file) && is_readable($file))) {
                throw new RuntimeException("Cannot read $file. --fpm takes a file such as php-fpm.conf.");
            }
            array_push($pools, ...FpmPool::allIn($file));
        }
        $own = trim((string) ini_get('rsipc.backend'));
        $known = array_filter($pools, static fn (FpmPool $pool): bool => $pool->backend() !== null);
        $backends = array_map(static fn (FpmPool $pool): string => (string) $pool->backend(), $known);
        $isExamined = static fn (string $dsn): bool => self::location($dsn) === self::location($scope->dsn()->reveal());
        if ($configurations === [] && array_filter([$own, ...$backends], $isExamined) === []) {
            return [];
        }

        // A machine may have a pool for each of several sites, and the command line can agree with only one.
        foreach ($known as $pool) {
            if (self::agree($own, (string) $pool->backend())) {
                return [new Finding('fpm', "the CLI and FPM's pool $pool->name both have " . self::name($own))];
            }
        }
        if (count($known) < count($pools)) {
            return [new Finding('fpm', "not checked, since FPM's rsipc.backend comes from its environment")];
        }
        $concerned = array_filter($known, static fn (FpmPool $pool): bool => $isExamined((string) $pool->backend()));
        $problems = array_map(static fn (FpmPool $pool): Finding => new Finding(
            'fpm',
            'the command line has the rsipc.backend ' . self::name($own) . ", but FPM's pool $pool->name has "
            . self::name((string) $pool->backend()) . ', so workers and cron jobs do not meet web requests',
            'Write the same DSN, in double quotes, in ' . (php_ini_loaded_file() ?: "the CLI's php.ini")
            . " and in $pool->source. Then reload FPM and restart the workers",
        ), array_values($concerned ?: $known));
        return Finding::summary('fpm', $problems, 'no FPM with rsipc was found on this machine');
    }

    private static function agree(#[SensitiveParameter] string $one, #[SensitiveParameter] string $other): bool
    {
        $options = static fn (string $dsn): array => array_map(Dsn::from($dsn)->option(...), self::SHARED_OPTIONS);
        return self::location($one) !== null
            && self::location($one) === self::location($other)
            && $options(strtolower($one)) === $options(strtolower($other));
    }

    private static function location(#[SensitiveParameter] string $dsn): ?string
    {
        return self::describe($dsn)['location'] ?? null;
    }

    private static function name(#[SensitiveParameter] string $dsn): string
    {
        return self::describe($dsn)['dsn'] ?? 'a DSN that is not valid';
    }

    /** @return ?array{dsn: string, location: string, ...} */
    private static function describe(#[SensitiveParameter] string $dsn): ?array
    {
        try {
            return rsipc_namespace($dsn);
        } catch (ValueError) {
            return null;
        }
    }
}
