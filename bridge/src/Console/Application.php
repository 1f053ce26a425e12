<?php

declare(strict_types=1);

namespace RsIpc\Console;

use Symfony\Component\Console\Application as BaseApplication;
use Symfony\Component\Console\Exception\ExceptionInterface;
use Symfony\Component\Console\Exception\RuntimeException;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Input\InputOption;
use Symfony\Component\Console\Output\OutputInterface;

/** @internal The command `rsipc`. */
final class Application extends BaseApplication
{
    public function __construct()
    {
        parent::__construct('rsipc', phpversion('rsipc') ?: 'UNKNOWN');
        $backend = 'A DSN. By default $RSIPC_BACKEND, else the INI setting rsipc.backend';
        $this->getDefinition()->addOptions([
            new InputOption('backend', 'b', InputOption::VALUE_REQUIRED, $backend),
            new InputOption('json', null, InputOption::VALUE_NONE, 'Answer in JSON'),
        ]);
        $this->addCommands([
            ...ScopedCommand::all(),
            new Commands\Top(),
            new Commands\Dashboard(),
            new Commands\Destroy(),
            new Commands\Move(),
            new Commands\Run(),
        ]);
    }

    public function doRun(InputInterface $input, OutputInterface $output): int
    {
        try {
            return parent::doRun($input, $output);
        } catch (ExceptionInterface $mistake) {
            // It quotes a word that is out of place, which may be a DSN.
            $message = Invocation::withoutPasswords($mistake->getMessage());
            throw $message === $mistake->getMessage() ? $mistake : new RuntimeException($message);
        }
    }
}
