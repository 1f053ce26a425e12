<?php

declare(strict_types=1);

namespace RsIpc\Console;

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
