<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Existing;
use RsIpc\Console\Text;
use SensitiveParameter;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;

/** @internal */
final class Failed extends Command
{
    private const SHOWN_BYTES = 100;

    protected function configure(): void
    {
        $this->setName('failed')
            ->setDescription("List a queue's failed jobs")
            ->addArgument('queue', InputArgument::REQUIRED, "The queue's name")
            ->addOption('limit', 'l', InputOption::VALUE_REQUIRED, 'List at most this many', '100');
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        $limit = $arguments->integer('limit', 1);
        $jobs = [];
        $rows = [];
        foreach (Existing::queue($arguments->word('queue'), $backend)->failed($limit) as $id => $job) {
            // A payload may be recursive or hold NAN, which JSON cannot.
            $payload = (string) json_encode(
                $job['payload'],
                JSON_PARTIAL_OUTPUT_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES,
            );
            $jobs[] = ['id' => (string) $id, 'error' => $job['error'], 'payload' => json_decode($payload, false, 400)];
            $rows[] = [(string) $id, self::start((string) $job['error']), self::start($payload)];
        }
        $answer->give($jobs, $rows === [] ? 'No job has failed.' : Text::columns(['ID', 'ERROR', 'PAYLOAD'], $rows));
        return self::SUCCESS;
    }

    /** Cuts between two characters. */
    private static function start(string $text): string
    {
        return (string) preg_replace('/^(.{' . self::SHOWN_BYTES . '}[\x80-\xbf]{0,3}+).+/s', '$1...', $text);
    }
}
