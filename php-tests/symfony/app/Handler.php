<?php

declare(strict_types=1);

namespace RsIpc\Tests\Symfony;

use RuntimeException;

final class Handler
{
    public function __invoke(Message $message): void
    {
        say("handling $message->text");
        match (getenv('PLAN') ?: $message->plan) {
            'succeed' => null,
            'throw' => throw new RuntimeException('out of ink'),
            'crash' => posix_kill(getmypid(), SIGKILL),
            'wait' => hear(),
        };
    }
}
