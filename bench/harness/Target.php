<?php

declare(strict_types=1);

namespace RsIpc\Bench;

final class Target
{
    /** @param 'ratio'|'atMost'|'atLeast' $kind */
    private function __construct(public readonly string $kind, public readonly float $value)
    {
    }

    /** At least this many times as good as the peer. */
    public static function times(float $ratio): self
    {
        return new self('ratio', $ratio);
    }

    /** At most this many times the peer's cost. */
    public static function withinTimes(float $factor): self
    {
        return self::times(1 / $factor);
    }

    public static function atMost(float $value): self
    {
        return new self('atMost', $value);
    }

    public static function atLeast(float $value): self
    {
        return new self('atLeast', $value);
    }

    public function isMetBy(Row $row): bool
    {
        return match ($this->kind) {
            'ratio' => ($row->ratio() ?? 0.0) >= $this->value,
            'atMost' => $row->ours <= $this->value,
            'atLeast' => $row->ours >= $this->value,
        };
    }

    public function describe(Unit $unit): string
    {
        return match ($this->kind) {
            'ratio' => '≥ ' . Unit::significant($this->value, 2) . '×',
            'atMost' => '≤ ' . $unit->format($this->value),
            'atLeast' => '≥ ' . $unit->format($this->value),
        };
    }
}
