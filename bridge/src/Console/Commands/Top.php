<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Overview;
use RsIpc\Console\ScopedCommand;
use RsIpc\WorkerPool\Clock;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;
use Symfony\Component\Console\Terminal;

/** @internal */
final class Top extends ScopedCommand
{
    /** Long lines are cut off, not wrapped, while this is written. */
    private const SCREEN = "\e[H\e[J\e[?7l%s\e[?7h";

    protected function configure(): void
    {
        $this->setName('top')
            ->setDescription('Show the status again and again, until Ctrl-C')
            ->addArgument('filter', InputArgument::OPTIONAL, 'Only names that contain this text', '')
            ->addOption('limit', 'l', InputOption::VALUE_REQUIRED, 'List at most this many of each kind')
            ->addOption('all', 'a', InputOption::VALUE_NONE, 'List everything')
            ->addOption('interval', 'i', InputOption::VALUE_REQUIRED, 'Seconds between two looks', '1')
            ->addOption('count', 'c', InputOption::VALUE_REQUIRED, 'Stop after this many; 0 never stops', '0')
            ->addQueueOption();
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        $interval = $arguments->seconds('interval', 0.01);
        $left = $arguments->integer('count', 0);
        // PHP would otherwise go on writing to a pipe that `head` has closed.
        if (function_exists('pcntl_signal')) {
            pcntl_signal(SIGPIPE, SIG_DFL);
        }
        while (true) {
            $overview = Overview::of($scopes[0], $arguments, $answer);
            $text = 'rsipc at ' . date('H:i:s') . "\n" . ($answer->isJson ? '' : $overview->text());
            $answer->give($overview->data(), $answer->isTerminal() ? self::screen($text) : "$text\n");
            if (--$left === 0) {
                return self::SUCCESS;
            }
            Clock::sleep($interval);
        }
    }

    private static function screen(string $text): string
    {
        $lines = explode("\n", $text);
        $room = max(4, (new Terminal())->getHeight() - 1);
        if (count($lines) > $room) {
            $hidden = count($lines) - $room + 1;
            $lines = [...array_slice($lines, 0, $room - 1), "$hidden more lines: see `rsipc status`"];
        }
        return sprintf(self::SCREEN, implode("\n", $lines));
    }
}
