<?php

declare(strict_types=1);

namespace RsIpc\Tests\Laravel;

use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Facades\DB;
use RuntimeException;

/** Ends as it was told to, and raises an event at each of its steps. */
final class PlannedJob implements ShouldQueue
{
    use Dispatchable;
    use InteractsWithQueue;

    public function __construct(public string $plan, public int $tries = 1, public mixed $cargo = null)
    {
    }

    public function handle(): void
    {
        event('handling');
        match ($this->plan) {
            'succeed' => touch(base_path('done')),
            'fail' => $this->fail(),
            'fail in a transaction' => [DB::beginTransaction(), $this->fail()],
            'throw', 'throw twice' => throw new RuntimeException('as planned'),
        };
        event('handled');
    }

    public function failed(): void
    {
        event('failing');
        if ($this->plan === 'throw twice') {
            throw new RuntimeException('again');
        }
    }
}
