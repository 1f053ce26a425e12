<?php

declare(strict_types=1);

namespace RsIpc\Bench;

/** Prints rows as they are measured, or all of them at the end as JSON. */
final class Report
{
    private const WIDTHS = [50, 14, 14, 8, 12, 7, 0];

    /** @var array<string, list<Row>> */
    private array $suites = [];

    public function __construct(private readonly bool $asJson)
    {
        $this->print(implode(', ', self::machine()));
    }

    /** @param iterable<Row> $rows */
    public function addSuite(string $name, iterable $rows): void
    {
        $this->print();
        $this->print($name, 'ours', 'peer', 'ratio', 'target', '', 'peer is');
        foreach ($rows as $row) {
            $this->suites[$name][] = $row;
            $this->print("  $row->work", ...$row->cells());
        }
    }

    public function publish(): void
    {
        Page::publish(implode(', ', array_diff_key(self::machine(), ['load' => ''])), $this->suites);
    }

    public function finish(): void
    {
        if ($this->asJson) {
            $report = ['machine' => self::machine(), 'suites' => $this->suites];
            echo json_encode($report, JSON_PRETTY_PRINT | JSON_UNESCAPED_SLASHES | JSON_THROW_ON_ERROR), "\n";
        }
    }

    private function print(string ...$cells): void
    {
        if ($this->asJson) {
            return;
        }
        $line = '';
        foreach (array_values($cells) as $column => $cell) {
            $padding = (self::WIDTHS[$column] ?? 0) - (int) iconv_strlen($cell);
            $line .= $cell . str_repeat(' ', max(0, $padding) + 1);
        }
        echo rtrim($line), "\n";
    }

    /** @return array<string, string> */
    private static function machine(): array
    {
        $cpus = (string) file_get_contents('/proc/cpuinfo');
        $model = [];
        preg_match('/^model name\s*: (.*)/m', $cpus, $model);
        return [
            'cpu' => substr_count($cpus, "processor\t") . ' × ' . ($model[1] ?? php_uname('m')),
            'kernel' => 'Linux ' . (string) strtok(php_uname('r'), '-'),
            'php' => 'PHP ' . PHP_VERSION,
            'load' => 'load ' . (string) strtok((string) file_get_contents('/proc/loadavg'), ' '),
        ];
    }
}
