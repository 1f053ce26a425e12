<?php

declare(strict_types=1);

namespace RsIpc\Console\Doctor;

use RsIpc\Console\Text;

/** @internal The outcome of one check. It is a problem when it has a fix. */
final class Finding
{
    public readonly string $found;

    public function __construct(public readonly string $check, string $found, public readonly ?string $fix = null)
    {
        $this->found = Text::printable($found);
    }
}
