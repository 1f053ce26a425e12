<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use RsIpc\Laravel\Backend;
use RsIpc\Laravel\Blame;

/** @internal */
final class TableSpec
{
    public readonly Blame $blame;

    /** @param list<class-string>|bool $classes */
    public function __construct(
        public readonly Backend $backend,
        public readonly string $name,
        public readonly array|bool $classes = true,
        public readonly int|string|null $size = null,
        public readonly bool $evict = true,
        ?string $sizeSetting = null,
    ) {
        $this->blame = new Blame($backend->setting, $sizeSetting);
    }
}
