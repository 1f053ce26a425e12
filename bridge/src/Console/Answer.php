<?php

declare(strict_types=1);

namespace RsIpc\Console;

use Symfony\Component\Console\Output\ConsoleOutputInterface;
use Symfony\Component\Console\Output\OutputInterface;

/** @internal Writes for a person or as JSON. Nothing passes Symfony's formatter, which would read tags in names. */
final class Answer
{
    public function __construct(private readonly OutputInterface $output, public readonly bool $isJson)
    {
    }

    /**
     * @param array<array-key, mixed> $data
     * @param string $text the same for a person, with users' text already made safe by Text
     */
    public function give(array $data, string $text): void
    {
        $this->output->writeln($this->isJson ? self::json($data) : $text, OutputInterface::OUTPUT_RAW);
    }

    public function error(string $message): void
    {
        $line = $this->isJson ? self::json(['error' => $message]) : 'rsipc: ' . Text::printable($message);
        $this->errors()->writeln($line, OutputInterface::OUTPUT_RAW | OutputInterface::VERBOSITY_QUIET);
    }

    public function prompt(string $question): void
    {
        $this->errors()->write($question, false, OutputInterface::OUTPUT_RAW | OutputInterface::VERBOSITY_QUIET);
    }

    public function isTerminal(): bool
    {
        return !$this->isJson && $this->output->isDecorated();
    }

    private function errors(): OutputInterface
    {
        return $this->output instanceof ConsoleOutputInterface ? $this->output->getErrorOutput() : $this->output;
    }

    /** @param array<array-key, mixed> $data */
    private static function json(array $data): string
    {
        array_walk_recursive($data, static function (mixed &$value): void {
            $value = is_string($value) && !preg_match('//u', $value) ? Text::escaped($value) : $value;
        });
        return json_encode($data, JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES | JSON_PRESERVE_ZERO_FRACTION);
    }
}
