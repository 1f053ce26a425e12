<?php

declare(strict_types=1);

namespace RsIpc\Bench;

/** A bar for each ratio, on a logarithmic scale. */
final class Chart
{
    /** Where a ratio of 1 is, the width of a doubling, and the height of a line. */
    private const LEVEL = 590;
    private const DOUBLING = 26;
    private const LINE = 20;

    private string $shapes = '';
    private int $y = self::LINE;

    public function addHeading(string $text): void
    {
        $this->y += self::LINE + 10;
        $this->shapes .= "<text x=\"10\" y=\"$this->y\" font-weight=\"bold\">" . htmlspecialchars($text) . "</text>\n";
    }

    /** @param string $ratio such as `1.5×` */
    public function addBar(string $label, string $ratio): void
    {
        $this->y += self::LINE;
        $doublings = log(floatval(str_replace(',', '', $ratio)), 2);
        $end = self::LEVEL + (int) round(self::DOUBLING * $doublings);
        $this->shapes .= sprintf(
            '<text x="20" y="%1$d">%2$s</text><rect x="%3$d" y="%4$d" width="%5$d" height="13" fill="%6$s"/>'
            . '<text x="%7$d" y="%1$d">%8$s</text>' . "\n",
            $this->y,
            htmlspecialchars($label),
            min($end, self::LEVEL),
            $this->y - 11,
            abs($end - self::LEVEL),
            $end >= self::LEVEL ? '#3b82c4' : '#e08a3c',
            max($end, self::LEVEL) + 6,
            $ratio,
        );
    }

    public function svg(): string
    {
        [$height, $level] = [$this->y + self::LINE, self::LEVEL];
        return <<<SVG
            <svg xmlns="http://www.w3.org/2000/svg" width="900" height="$height" style="font: 12px sans-serif">
            <rect width="100%" height="100%" fill="#fff"/>
            <text x="$level" y="22" text-anchor="end" dx="-8">← the peer is faster</text>
            <text x="$level" y="22" dx="8">rsipc is faster → (log scale)</text>
            <path d="M$level 10V$this->y" stroke="#888"/>
            $this->shapes</svg>

            SVG;
    }
}
