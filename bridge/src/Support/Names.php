<?php

declare(strict_types=1);

namespace RsIpc\Support;

/**
 * The frameworks put no limit on the length of a name, and the extension does.
 *
 * @internal
 */
final class Names
{
    public const MAX_NAME = 1024;
    public const MAX_KEY = 4096;
    public const MAX_OWNER = 255;
    /** What fit() puts after the start of a long name: "#" and 132 bits of its SHA-256. */
    public const HASH_LENGTH = 23;

    /** Only shortened names are exactly $limit bytes long, so that no other name can equal one. */
    public static function fit(string $name, int $limit): string
    {
        if (strlen($name) < $limit) {
            return $name;
        }
        $hash = '#' . base64_encode(hash('sha256', $name, binary: true));
        return substr($name, 0, $limit - self::HASH_LENGTH) . substr($hash, 0, self::HASH_LENGTH);
    }
}
