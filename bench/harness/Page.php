<?php

declare(strict_types=1);

namespace RsIpc\Bench;

/** Replaces the figures of the suites that ran in docs/performance.md, and draws its chart. */
final class Page
{
    private const DOCS = __DIR__ . '/../../docs';
    private const FIGURES = '<!-- bench/run --publish writes the rest of this page. -->';
    private const HEADING = "\n### `bench/run ";
    private const CHARTED = ['atomic', 'disk', 'lock', 'queue', 'rate-limit', 'session', 'table'];
    /** In the chart: where a ratio of 1 is, the width of a doubling, and the height of a bar's line. */
    private const LEVEL = 700;
    private const DOUBLING = 28;
    private const LINE = 22;

    /** @param array<string, list<Row>> $suites */
    public static function publish(string $machine, array $suites): void
    {
        $page = explode(self::FIGURES, (string) file_get_contents(self::DOCS . '/performance.md'));
        $sections = [];
        foreach (array_slice(explode(self::HEADING, $page[1] ?? fail('the page has lost its marker')), 1) as $section) {
            $sections[(string) strstr($section, '`', true)] = $section;
        }
        foreach ($suites as $name => $rows) {
            $sections[$name] = "$name`\n\n" . self::table($rows);
        }
        ksort($sections);
        $figures = "\n\nMeasured on $machine.\n" . self::HEADING . implode(self::HEADING, $sections);
        file_put_contents(self::DOCS . '/performance.md', $page[0] . self::FIGURES . $figures);
        $charted = implode(array_intersect_key($sections, array_flip(self::CHARTED)));
        file_put_contents(self::DOCS . '/performance.svg', self::chart($charted));
    }

    /** @param list<Row> $rows */
    private static function table(array $rows): string
    {
        $text = "| Work | Ours | Peer | Ratio | Peer is |\n|---|--:|--:|--:|---|\n";
        foreach ($rows as $row) {
            $text .= '| ' . implode(' | ', [...array_slice($row->cells(), 0, 4), $row->peerName ?? '']) . " |\n";
        }
        return str_replace("\n|   ", "\n| ↳ ", $text);
    }

    /** A bar for each time in the tables that has a peer's beside it, on a logarithmic scale. */
    private static function chart(string $tables): string
    {
        $y = 2 * self::LINE;
        $shapes = '';
        $rows = [];
        $timed = '/^\| (?!↳)(.+) \| [\d.]+ [nµm]s \| .+ \| ([\d.]+)× \| (.+) \|$/mu';
        preg_match_all($timed, $tables, $rows, PREG_SET_ORDER);
        /** @var list<array{string, string, string, string}> $rows */
        foreach ($rows as [, $work, $ratio, $peer]) {
            $end = self::LEVEL + (int) round(self::DOUBLING * log(max(0.01, floatval($ratio)), 2));
            $shapes .= sprintf(
                '<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="14" fill="%s"/>'
                . '<text x="%d" y="%d">%s×</text>' . "\n",
                self::LEVEL - 7 * self::DOUBLING,
                $y,
                htmlspecialchars("$work / $peer"),
                min($end, self::LEVEL),
                $y - 11,
                abs($end - self::LEVEL),
                $end >= self::LEVEL ? '#4c9be8' : '#e8924c',
                max($end, self::LEVEL) + 6,
                $y,
                $ratio,
            );
            $y += self::LINE;
        }
        return <<<SVG
            <svg xmlns="http://www.w3.org/2000/svg" width="1000" height="$y" font-family="sans-serif" font-size="12">
            <rect width="100%" height="100%" fill="#fff"/>
            <text x="10" y="18" font-weight="bold">Speed against the peer (log scale). Above 1, ours is faster.</text>
            $shapes</svg>

            SVG;
    }
}
