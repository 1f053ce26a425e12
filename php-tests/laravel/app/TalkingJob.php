<?php

declare(strict_types=1);

namespace RsIpc\Tests\Laravel;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Queue\InteractsWithQueue;
use RuntimeException;

/** Says its label and attempt, then does what it hears. */
class TalkingJob implements ShouldQueue
{
    use Dispatchable;
    use InteractsWithQueue;
    use Queueable;

    public function __construct(public string $label)
    {
    }

    public function handle(): void
    {
        say("$this->label {$this->attempts()}");
        match (hear()) {
            'throw' => throw new RuntimeException('told to'),
            'release' => $this->release(1),
            'hang' => sleep(600),
            default => null,
        };
    }
}
