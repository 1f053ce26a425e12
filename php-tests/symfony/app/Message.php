<?php

declare(strict_types=1);

namespace RsIpc\Tests\Symfony;

final class Message
{
    /** @param 'succeed'|'throw'|'crash'|'wait' $plan */
    public function __construct(public readonly string $text, public readonly string $plan = 'succeed')
    {
    }
}
