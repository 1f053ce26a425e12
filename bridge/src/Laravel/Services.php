<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Illuminate\Contracts\Container\Container;

/** @internal The container, with the types that older versions of Laravel do not declare. */
final class Services
{
    /**
     * @template T of object
     * @param class-string<T> $class
     * @return T
     */
    public static function get(Container $container, string $class): object
    {
        /** @var T */
        return $container->make($class);
    }
}
