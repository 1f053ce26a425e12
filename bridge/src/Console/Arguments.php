<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RuntimeException;
use Symfony\Component\Console\Input\InputInterface;
use ValueError;

/** @internal The command line, with types. */
final class Arguments
{
    public function __construct(private readonly InputInterface $input)
    {
    }

    public function word(string $name): string
    {
        return (string) $this->input->getArgument($name);
    }

    /** @return list<string> */
    public function words(string $name): array
    {
        /** @var list<string> */
        return $this->input->getArgument($name);
    }

    public function flag(string $name): bool
    {
        return $this->input->getOption($name) === true;
    }

    public function option(string $name): ?string
    {
        return $this->input->getOption($name) === null ? null : (string) $this->input->getOption($name);
    }

    /** An empty one, as from a variable that is not set, would match everything. */
    public function text(string $name): ?string
    {
        return $this->option($name) === '' ? throw new ValueError("--$name is empty") : $this->option($name);
    }

    /** @return list<string> of an option that may be repeated */
    public function options(string $name): array
    {
        /** @var list<string> */
        return $this->input->getOption($name);
    }

    /**
     * @param list<string> $allowed
     * @return ?non-empty-list<string> of a list with commas
     */
    public function choices(string $name, array $allowed): ?array
    {
        if ($this->option($name) === null) {
            return null;
        }
        $known = array_combine(array_map(strtolower(...), $allowed), $allowed);
        $choose = static fn (string $word): string => $known[strtolower(trim($word))]
            ?? throw new ValueError("--$name takes some of these, with commas: " . implode(', ', $allowed));
        return array_values(array_unique(array_map($choose, explode(',', (string) $this->option($name)))));
    }

    /** In seconds. */
    public function duration(string $name): float
    {
        $units = ['' => 1, 's' => 1, 'm' => 60, 'min' => 60, 'h' => 3600, 'd' => 86_400];
        $parts = [];
        preg_match('/^\s*(\d+(?:\.\d+)?)\s*([a-z]*)\s*$/', strtolower((string) $this->option($name)), $parts);
        return isset($parts[1], $parts[2], $units[$parts[2]])
            ? floatval($parts[1]) * $units[$parts[2]]
            : throw new ValueError("--$name takes seconds, or a time such as 30m, 2h or 1d");
    }

    /** Asks a person at a terminal whether to go on. A script is not asked. */
    public function confirm(Answer $answer, string $warning): void
    {
        if (!$this->input->isInteractive() || !defined('STDIN') || !stream_isatty(STDIN)) {
            return;
        }
        $answer->prompt("$warning Go on? [y/N] ");
        if (preg_match('/^\s*y(es)?\s*$/i', (string) fgets(STDIN)) !== 1) {
            throw new RuntimeException('Nothing was changed.');
        }
    }

    public function integer(string $name, int $least, int $most = PHP_INT_MAX): int
    {
        $range = ['min_range' => $least, 'max_range' => $most];
        $number = filter_var($this->option($name), FILTER_VALIDATE_INT, ['options' => $range]);
        $expected = $most === PHP_INT_MAX ? "of $least or more" : "from $least to $most";
        return is_int($number) ? $number : throw new ValueError("--$name takes a whole number $expected");
    }

    public function seconds(string $name, float $least = 0.0): float
    {
        $seconds = filter_var($this->option($name), FILTER_VALIDATE_FLOAT, ['options' => ['min_range' => $least]]);
        return is_float($seconds) ? $seconds : throw new ValueError("--$name takes $least or more seconds");
    }
}
