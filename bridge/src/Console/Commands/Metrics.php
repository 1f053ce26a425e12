<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsBackendException;
use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Samples;
use RsIpc\Console\ScopedCommand;
use RsIpc\Console\Text;
use Symfony\Component\Console\Input\InputOption;

/** @internal */
final class Metrics extends ScopedCommand
{
    protected function configure(): void
    {
        $limit = 'Series for at most this many locks, the most awaited and oldest. Totals still cover all';
        $this->setName('metrics')
            ->setDescription("Print the status in Prometheus's text format")
            ->addOption('limit', 'l', InputOption::VALUE_REQUIRED, $limit)
            ->addQueueOption();
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        $limit = $arguments->option('limit') === null ? null : $arguments->integer('limit', 0);
        [$samples, $status] = [[], self::SUCCESS];
        foreach ($scopes as $scope) {
            $own = $this->isInApplication() ? ['settings' => $scope->label] : [];
            try {
                $inventory = $scope->askingFor($arguments->options('queue'))->inspect(limit: $limit);
            } catch (RsBackendException $failure) {
                $answer->error($failure->getMessage());
                [$inventory, $status] = [null, self::FAILURE];
            }
            foreach (Samples::of($inventory) as [$metric, $labels, $value]) {
                if ($value !== null) {
                    $samples[] = ['metric' => "rsipc_$metric", 'labels' => $labels + $own, 'value' => $value];
                }
            }
        }
        $answer->give($samples, $answer->isJson ? '' : self::text($samples));
        return $status;
    }

    /** @param list<array{metric: string, labels: array<string, string>, value: int|float}> $samples */
    private static function text(array $samples): string
    {
        $series = [];
        foreach ($samples as ['metric' => $metric, 'labels' => $labels, 'value' => $value]) {
            $pairs = implode(',', array_map(self::label(...), array_keys($labels), $labels));
            $key = $pairs === '' ? '' : "{{$pairs}}";
            // Long names that are shown cut may look alike, and a series must not come twice.
            $earlier = $series[$metric][$key] ?? 0;
            $isHighest = str_ends_with($metric, '_seconds') || str_ends_with($metric, '_ratio');
            $series[$metric][$key] = $isHighest ? max($earlier, $value) : $earlier + $value;
        }

        $lines = [];
        foreach (Samples::HELP as $metric => $help) {
            $lines[] = "# HELP rsipc_$metric $help";
            $lines[] = "# TYPE rsipc_$metric " . (str_ends_with($metric, '_total') ? 'counter' : 'gauge');
            foreach ($series["rsipc_$metric"] ?? [] as $key => $value) {
                $lines[] = "rsipc_$metric$key $value";
            }
        }
        return implode("\n", $lines);
    }

    private static function label(string $name, string $value): string
    {
        return $name . '="' . addcslashes(Text::escaped($value), '\\"') . '"';
    }
}
