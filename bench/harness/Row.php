<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use JsonSerializable;

/** One measured figure, with the peer's where there is one. */
final class Row implements JsonSerializable
{
    public function __construct(
        public readonly string $work,
        public readonly Unit $unit,
        public readonly float $ours,
        public readonly ?Target $target = null,
        public readonly ?string $peerName = null,
        public readonly ?float $peer = null,
    ) {
    }

    /** For one operation, where this row is for $count of them. */
    public function per(int $count): self
    {
        $peer = $this->peer === null ? null : $this->peer / $count;
        return new self($this->work, $this->unit, $this->ours / $count, $this->target, $this->peerName, $peer);
    }

    /** Above 1 when ours is the better. */
    public function ratio(): ?float
    {
        if ($this->peer === null || $this->peer <= 0.0 || $this->ours <= 0.0) {
            return null;
        }
        return $this->unit === Unit::PerSecond ? $this->ours / $this->peer : $this->peer / $this->ours;
    }

    public function isMet(): ?bool
    {
        return $this->target?->isMetBy($this);
    }

    /** @return list<string> ours, the peer's and the ratio, each to that many significant digits */
    public function figures(int $digits): array
    {
        $ratio = $this->ratio();
        return [
            $this->unit->format($this->ours, $digits),
            $this->peer === null ? '' : $this->unit->format($this->peer, $digits),
            $ratio === null ? '' : Unit::significant($ratio, $digits) . '×',
        ];
    }

    /** @return list<string> the figures, the target, the verdict and the peer */
    public function cells(): array
    {
        return [
            ...$this->figures(digits: 3),
            $this->target?->describe($this->unit) ?? '',
            match ($this->isMet()) {
                true => 'met',
                false => 'MISSED',
                null => '',
            },
            $this->peerName ?? '',
        ];
    }

    /** @return array<array-key, mixed> */
    public function jsonSerialize(): array
    {
        return get_object_vars($this) + ['ratio' => $this->ratio(), 'met' => $this->isMet()];
    }
}
