<?php

declare(strict_types=1);

namespace RsIpc\Console;

use LogicException;
use RsIpc\Support\Extension;
use RuntimeException;
use SensitiveParameter;
use Symfony\Component\Console\Command\Command as BaseCommand;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Output\OutputInterface;
use ValueError;

/** @internal Finds the back end, and turns a failure into one line and an exit status. */
abstract class Command extends BaseCommand
{
    abstract protected function handle(
        Arguments $arguments,
        Answer $answer,
        #[SensitiveParameter] string $backend,
    ): int;

    protected function backend(Arguments $arguments): string
    {
        return Extension::backend($arguments->option('backend') ?? (string) getenv('RSIPC_BACKEND'));
    }

    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $arguments = new Arguments($input);
        $answer = new Answer($output, $arguments->flag('json'));
        try {
            Extension::ensureLoaded('This command');
            return $this->handle($arguments, $answer, $this->backend($arguments));
        } catch (ValueError $mistake) {
            // The extension names its own method and parameter, which mean nothing here.
            $answer->error((string) preg_replace('/^\S+\(\): \D+\d+ \(\$(\w+)\)/', 'The $1', $mistake->getMessage()));
            return self::INVALID;
        } catch (RuntimeException | LogicException $failure) {
            $answer->error($failure->getMessage());
            return self::FAILURE;
        }
    }
}
