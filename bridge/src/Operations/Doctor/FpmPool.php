<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsIpc\WorkerPool\Quietly;
use SensitiveParameter;

/** @internal A pool of PHP-FPM, and the rsipc.backend that its files give it. */
final class FpmPool
{
    private const DEFAULT_BACKEND = 'local://';
    private const DEEPEST_INCLUDE = 5;

    /**
     * @param string $source the file in which the value is, or belongs
     * @param string $value as it is written there
     */
    private function __construct(
        public readonly string $name,
        public readonly string $source,
        #[SensitiveParameter] private readonly string $value,
    ) {
    }

    /** @return list<self> those that have the extension or the setting */
    public static function allIn(string $configuration): array
    {
        $inherited = self::fromIni(dirname($configuration));
        [$pools, $pool, $isFixed, $match] = [[], 'global', [], []];
        foreach (self::lines($configuration, dirname($configuration, 2)) as [$file, $line]) {
            if (preg_match('/^\[(.+)]/', $line, $match)) {
                $pool = $match[1];
                $pools[$pool] ??= $inherited === null ? null : new self($pool, ...$inherited);
            } elseif (preg_match('/^php_(admin_)?value\[\W?rsipc\.backend\W?]\s*=(.*)/', $line, $match)) {
                if ($match[1] !== '' || !isset($isFixed[$pool])) {
                    $pools[$pool] = new self($pool, $file, str_replace('$pool', $pool, $match[2]));
                }
                $isFixed += $match[1] === '' ? [] : [$pool => true];
            }
        }
        unset($pools['global']);
        return array_values(array_filter($pools));
    }

    /** As PHP reads it. Null when it depends on FPM's environment. */
    public function backend(): ?string
    {
        $parse = fn (): mixed => parse_ini_string("value = $this->value");
        /** @var array{value?: string}|false|null $parsed */
        $parsed = str_contains($this->value, '${') ? null : Quietly::call($parse);
        return $parsed === null ? null : trim($parsed['value'] ?? '');
    }

    /**
     * Debian gives FPM a php.ini of its own, beside its configuration. Elsewhere it shares the CLI's.
     *
     * @return ?array{string, string} the file and the value
     */
    private static function fromIni(string $folder): ?array
    {
        $files = [...glob("$folder/php.ini") ?: [], ...glob("$folder/conf.d/*.ini") ?: []]
            ?: [(string) php_ini_loaded_file(), ...explode(',', (string) php_ini_scanned_files())];
        [$loaded, $set, $match] = [null, null, []];
        foreach (array_filter(array_map(trim(...), $files)) as $file) {
            foreach (self::linesOf($file) as $line) {
                if (preg_match('/^extension\s*=.*rsipc/', $line)) {
                    $loaded = [$file, self::DEFAULT_BACKEND];
                } elseif (preg_match('/^rsipc\.backend\s*=(.*)/', $line, $match)) {
                    $set = [$file, $match[1]];
                }
            }
        }
        return $set ?? $loaded;
    }

    /**
     * @param string $prefix where a relative include starts
     * @return iterable<array{string, string}> each line with its file
     */
    private static function lines(string $file, string $prefix, int $depth = 0): iterable
    {
        $match = [];
        foreach (self::linesOf($file) as $line) {
            if (!preg_match('/^include\s*=\s*["\']?([^"\';]+)/', $line, $match)) {
                yield [$file, $line];
                continue;
            }
            $pattern = (str_starts_with($match[1], '/') ? '' : "$prefix/") . trim($match[1]);
            foreach ($depth < self::DEEPEST_INCLUDE ? (glob($pattern) ?: []) : [] as $included) {
                yield from self::lines($included, $prefix, $depth + 1);
            }
        }
    }

    /** @return list<string> */
    private static function linesOf(string $file): array
    {
        return array_map(trim(...), array_values(is_file($file) && is_readable($file) ? (file($file) ?: []) : []));
    }
}
