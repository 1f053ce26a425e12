<?php

declare(strict_types=1);

namespace RsIpc\Support;

use LogicException;
use SensitiveParameter;

/** @internal */
final class Extension
{
    /** Turns 'Class "RsLock" not found' into advice. $user names what cannot do without it. */
    public static function ensureLoaded(string $user): void
    {
        if (extension_loaded('rsipc')) {
            return;
        }
        throw new LogicException(sprintf(
            '%s needs the rsipc extension, which PHP %s (%s) has not loaded. Install it from its .deb, or with phpize'
            . ' or PIE, as docs/install.md describes. If it is installed, add extension=rsipc to %s.'
            . ' Then restart FPM and any workers.',
            $user,
            PHP_VERSION,
            PHP_SAPI,
            php_ini_loaded_file() ?: 'php.ini',
        ));
    }

    /** The DSN that is meant. An environment variable that is set but empty counts as none. */
    public static function backend(#[SensitiveParameter] ?string $dsn): string
    {
        return trim($dsn ?? '') ?: trim((string) ini_get('rsipc.backend'));
    }
}
