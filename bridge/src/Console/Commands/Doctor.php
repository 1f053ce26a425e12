<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Doctor\Contents;
use RsIpc\Console\Doctor\Machine;
use RsIpc\Console\Text;
use SensitiveParameter;

/** @internal */
final class Doctor extends Command
{
    protected function configure(): void
    {
        $this->setName('doctor')
            ->setDescription('Check the back end, and give the fix for each problem')
            ->setHelp('Run it as the user that your application runs as. It creates and changes nothing.');
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        $findings = [...Contents::check($backend), ...Machine::check($backend)];
        $lines = [];
        foreach ($findings as $finding) {
            $label = $finding->fix === null ? 'ok     ' : 'PROBLEM';
            $lines[] = "$label  $finding->check: $finding->found";
            if ($finding->fix !== null) {
                $lines[] = '         Fix: ' . Text::printable($finding->fix);
            }
        }
        $answer->give($findings, implode("\n", $lines));
        return array_filter(array_column($findings, 'fix')) === [] ? self::SUCCESS : self::FAILURE;
    }
}
