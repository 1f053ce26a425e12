<?php

declare(strict_types=1);

namespace RsIpc\Swoole;

use RsIpc\Support\Extension;
use ValueError;

/** @internal */
final class Name
{
    /** Swoole's objects are shared by fork(), and so have no name. Ours cannot do without one. */
    public static function check(string $name, string $class): string
    {
        Extension::ensureLoaded($class);
        return $name !== ''
            ? $name
            : throw new ValueError("$class needs a name, by which processes find it: add name: 'something'.");
    }
}
