<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\WorkerPool\Quietly;
use SensitiveParameter;

/** @internal What this process was started with, and the passwords in it. */
final class Invocation
{
    /** @var ?array<string, string> */
    private static ?array $environment = null;
    /** @var ?list<string> */
    private static ?array $phpOptions = null;

    /**
     * Not from getenv(), which drops names such as `a.b` and has what symfony/console has added.
     *
     * @return array<string, string>
     */
    public static function environment(): array
    {
        if (self::$environment === null) {
            self::$environment = [];
            foreach (self::wordsOf('environ') as $entry) {
                $parts = explode('=', $entry, 2);
                if (isset($parts[1])) {
                    self::$environment[$parts[0]] ??= $parts[1];
                }
            }
        }
        return self::$environment;
    }

    /** @return list<string> what stands between `php` and the script, such as `-d extension=rsipc` */
    public static function phpOptions(): array
    {
        if (self::$phpOptions === null) {
            $words = array_slice(self::wordsOf('cmdline'), 1, -(int) ($_SERVER['argc'] ?? 1));
            self::$phpOptions = array_values(array_diff($words, ['-f']));
        }
        return self::$phpOptions;
    }

    /** Takes passwords out of what `ps` shows. */
    public static function hidePasswords(): void
    {
        $words = self::wordsOf('cmdline');
        $shown = array_map(self::withoutPasswords(...), $words);
        if ($shown !== $words) {
            // The title overwrites the kernel's copy.
            self::environment();
            self::phpOptions();
            Quietly::call(static fn (): bool => cli_set_process_title(implode(' ', $shown)));
        }
    }

    /** Errs on the side of hiding too much, since a mistyped DSN cannot be parsed. */
    public static function withoutPasswords(#[SensitiveParameter] string $text): string
    {
        $secrets = ['#(://).*(@)#s', '/([?&][^=&]*(?:pass|auth|status)[^=&]*=)[^&]*/i'];
        return (string) preg_replace($secrets, '$1***$2', $text);
    }

    /** @return list<string> */
    private static function wordsOf(string $file): array
    {
        return explode("\0", (string) file_get_contents("/proc/self/$file"), -1);
    }
}
