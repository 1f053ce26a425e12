<?php

declare(strict_types=1);

namespace RsIpc\Tests\Laravel;

use Illuminate\Bus\Batchable;

final class PlacedJob extends TalkingJob
{
    use Batchable;

    public function __construct(string $label, public mixed $queuePriority = null, private mixed $customer = null)
    {
        parent::__construct($label);
    }

    public function messageGroup(): mixed
    {
        return $this->customer;
    }
}
