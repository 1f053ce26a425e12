<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Messenger;

use RsJob;
use Symfony\Component\Messenger\Stamp\NonSendableStampInterface;

/** Marks a message that an rsipc transport has delivered. */
final class JobStamp implements NonSendableStampInterface
{
    /** @internal */
    public function __construct(public readonly RsJob $job, public readonly int $maxCrashes)
    {
    }
}
