<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\ScopedCommand;
use RsIpc\Console\Text;
use RsIpc\Operations\Doctor\Doctor as Checks;
use RsIpc\Operations\Doctor\Finding;
use Symfony\Component\Console\Input\InputOption;

/** @internal */
final class Doctor extends ScopedCommand
{
    protected function configure(): void
    {
        $many = InputOption::VALUE_REQUIRED | InputOption::VALUE_IS_ARRAY;
        $this->setName('doctor')
            ->setDescription('Look for outages and their causes, and give the fix for each')
            ->setHelp('Run it as the user that your application runs as. It creates and changes nothing.')
            ->addOption('ignore', null, InputOption::VALUE_REQUIRED, 'Checks to leave out, as in volatile,workers')
            ->addOption('old', null, InputOption::VALUE_REQUIRED, 'The age from which a detached hold is old', '1h')
            ->addOption('fpm', null, $many, "FPM's configuration file. By default that of each FPM that is running")
            ->addQueueOption();
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        $ignored = $arguments->choices('ignore', Checks::CHECKS) ?? [];
        [$old, $data, $texts] = [$arguments->duration('old'), [], []];
        foreach ($scopes as $scope) {
            $scope = $scope->askingFor($arguments->options('queue'));
            $findings = Checks::examine($scope, $old, $arguments->options('fpm'));
            $lines = $this->isInApplication() ? [Text::printable("{$scope->name()}, for $scope->label")] : [];
            foreach ($findings as $finding) {
                if (!in_array($finding->check, $ignored, true)) {
                    $lines[] = self::line($finding);
                    $data[] = ['check' => $finding->check, 'found' => $finding->found, 'fix' => $finding->fix]
                        + ($this->isInApplication() ? ['settings' => $scope->label] : []);
                }
            }
            $texts[] = implode("\n", $lines);
        }
        $problems = count(array_filter(array_column($data, 'fix')));
        $texts[] = [0 => 'No problem was found.', 1 => '1 problem.'][$problems] ?? "$problems problems.";
        $answer->give($data, implode("\n\n", $texts));
        return $problems === 0 ? self::SUCCESS : self::FAILURE;
    }

    private static function line(Finding $finding): string
    {
        return $finding->fix === null
            ? "ok       $finding->check: $finding->found"
            : "PROBLEM  $finding->check: $finding->found\n         Fix: $finding->fix";
    }
}
