<?php

declare(strict_types=1);

namespace RsIpc\Cache;

use InvalidArgumentException;
use Psr\SimpleCache\InvalidArgumentException as Psr16Exception;

/** A key or a ttl that PSR-16 forbids. A class apart, since an application may have only one of the two packages. */
final class SimpleCacheInvalidArgumentException extends InvalidArgumentException implements Psr16Exception
{
}
