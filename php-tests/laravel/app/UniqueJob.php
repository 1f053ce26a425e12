<?php

declare(strict_types=1);

namespace RsIpc\Tests\Laravel;

use Illuminate\Contracts\Queue\ShouldBeUnique;

final class UniqueJob extends TalkingJob implements ShouldBeUnique
{
    public string $uniqueId = '';
}
