<?php

declare(strict_types=1);

namespace RsIpc\Bench;

/** Replaces the figures in docs/performance.md, and draws its chart. */
final class Page
{
    private const DOCS = __DIR__ . '/../../docs';
    private const FIGURES = '<!-- bench/run --publish writes the rest of this page. -->';
    /** In the chart: where a ratio of 1 is, the width of a doubling, and the height of a bar's line. */
    private const LEVEL = 560;
    private const DOUBLING = 40;
    private const LINE = 22;

    /** @param array<string, list<Row>> $suites */
    public static function publish(string $machine, array $suites): void
    {
        $introduction = strstr((string) file_get_contents(self::DOCS . '/performance.md'), self::FIGURES, true);
        $text = ($introduction ?: fail('the page has lost its marker')) . self::FIGURES . "\n\nMeasured on $machine.\n";
        foreach ($suites as $name => $rows) {
            $text .= "\n### `bench/run $name`\n\n| Work | Ours | Peer | Ratio | Target | | Peer is |\n";
            $text .= "|---|--:|--:|--:|--:|---|---|\n";
            foreach ($rows as $row) {
                $text .= '| ' . implode(' | ', $row->cells()) . " |\n";
            }
        }
        file_put_contents(self::DOCS . '/performance.md', str_replace("\n|   ", "\n| ↳ ", $text));
        file_put_contents(self::DOCS . '/performance.svg', self::chart(array_merge(...array_values($suites))));
    }

    /**
     * A bar for each time that has a ratio to reach, on a logarithmic scale.
     *
     * @param list<Row> $rows
     */
    private static function chart(array $rows): string
    {
        $y = 2 * self::LINE;
        $shapes = '';
        foreach ($rows as $row) {
            $target = $row->target?->kind === 'ratio' ? $row->target?->value : null;
            if ($target === null || $row->unit !== Unit::Seconds || $row->work[0] === ' ') {
                continue;
            }
            $ratio = $row->ratio() ?? 1.0;
            $end = self::place($ratio);
            $shapes .= sprintf(
                '<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="14" fill="%s"/>'
                . '<path d="M%d %dv18" stroke="#000"/><text x="%d" y="%d">%.2F×</text>' . "\n",
                self::LEVEL - self::DOUBLING - 10,
                $y,
                htmlspecialchars("$row->work / $row->peerName"),
                min($end, self::LEVEL),
                $y - 11,
                abs($end - self::LEVEL),
                $row->isMet() ? '#4c9be8' : '#e8924c',
                self::place($target),
                $y - 13,
                max($end, self::LEVEL, self::place($target)) + 6,
                $y,
                $ratio,
            );
            $y += self::LINE;
        }
        return <<<SVG
            <svg xmlns="http://www.w3.org/2000/svg" width="960" height="$y" font-family="sans-serif" font-size="12">
            <rect width="100%" height="100%" fill="#fff"/>
            <text x="10" y="18" font-weight="bold">Speed against the peer (log scale). A tick marks the target.</text>
            $shapes</svg>

            SVG;
    }

    private static function place(float $ratio): int
    {
        return self::LEVEL + (int) round(self::DOUBLING * log($ratio, 2));
    }
}
