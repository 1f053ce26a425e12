<?php

declare(strict_types=1);

namespace RsIpc\Operations\Doctor;

use RsIpc\Console\Text;

/** @internal The outcome of one check. It is a problem when it has a fix. */
final class Finding
{
    /** Of one check's problems, so many are told one by one. */
    private const MOST_TOLD = 10;

    public readonly string $found;
    public readonly ?string $fix;

    public function __construct(public readonly string $check, string $found, ?string $fix = null)
    {
        $this->found = Text::printable($found);
        $this->fix = $fix === null ? null : Text::printable($fix);
    }

    /**
     * The first few problems, or else that all is well.
     *
     * @param list<self> $problems
     * @return list<self>
     */
    public static function summary(string $check, array $problems, string $otherwise): array
    {
        $more = count($problems) - self::MOST_TOLD;
        $rest = $more > 0 ? [new self($check, "there are $more more like these", 'As above')] : [];
        return [...array_slice($problems, 0, self::MOST_TOLD), ...$rest] ?: [new self($check, $otherwise)];
    }
}
