<?php

declare(strict_types=1);

namespace RsIpc\Bench;

/** Writes the rows that `bench/published.php` picks into docs/performance.md. Those not measured now stay. */
final class Page
{
    private const DOCS = __DIR__ . '/../../docs';
    private const START = "<!-- bench/run --publish writes from here -->\n";
    private const END = "\n<!-- to here -->";

    /** @param array<string, list<Row>> $suites */
    public static function publish(string $machine, array $suites): void
    {
        $page = (string) file_get_contents(self::DOCS . '/performance.md');
        $before = strstr($page, self::START, true) ?: fail('the page has lost its first marker');
        $after = strstr($page, self::END) ?: fail('the page has lost its second marker');
        /** @var array<string, list<array{string, string, string, string}>> $sections */
        $sections = require __DIR__ . '/../published.php';

        $figures = "\nMeasured on $machine.\n";
        $chart = new Chart();
        foreach ($sections as $heading => $picks) {
            $figures .= "\n### $heading\n\n| Work | Peer | rsipc | The peer | Speed |\n|---|---|--:|--:|--:|\n";
            $chart->addHeading($heading);
            foreach ($picks as [$label, $suite, $work, $peer]) {
                $cells = self::measured($suites[$suite] ?? [], $work, $peer)
                    ?? self::onPage($page, "| $label | $peer | ")
                    ?? fail("the suite $suite gave no row '$work' beside $peer");
                $figures .= '| ' . implode(' | ', [$label, $peer, ...$cells]) . " |\n";
                $chart->addBar(str_replace('`', '', "$label, against $peer"), $cells[2] ?? '');
            }
        }
        file_put_contents(self::DOCS . '/performance.md', $before . self::START . $figures . $after);
        file_put_contents(self::DOCS . '/performance.svg', $chart->svg());
    }

    /**
     * @param list<Row> $rows
     * @return ?list<string> our figure, the peer's and the ratio
     */
    private static function measured(array $rows, string $work, string $peer): ?array
    {
        foreach ($rows as $row) {
            if ($row->work === $work && $row->peerName === $peer) {
                return $row->figures(digits: 2);
            }
        }
        return null;
    }

    /** @return ?list<string> the rest of the table's line that starts so */
    private static function onPage(string $page, string $start): ?array
    {
        $match = [];
        preg_match('/^' . preg_quote($start, '/') . '(.*) \|$/m', $page, $match);
        return isset($match[1]) ? explode(' | ', $match[1]) : null;
    }
}
