<?php

declare(strict_types=1);

namespace RsIpc\Cache;

use Psr\Cache\InvalidArgumentException as Psr6Exception;

/** A key or an expiry that PSR-6 forbids. */
final class InvalidArgumentException extends \InvalidArgumentException implements Psr6Exception
{
}
