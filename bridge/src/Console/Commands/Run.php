<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsBackendException;
use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Supervisor;
use RsLock;
use RsTimeoutException;
use RuntimeException;
use SensitiveParameter;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;

/** @internal */
final class Run extends Command
{
    /** EX_TEMPFAIL and EX_SOFTWARE of sysexits.h. */
    private const BUSY = '75';
    private const LOST = 70;

    protected function configure(): void
    {
        $this->setName('run')
            ->setDescription('Run a command under a lock')
            ->setHelp("The command gets this process's signals, and gives its exit status.")
            ->addUsage('backup -- tar -czf backup.tgz /srv')
            ->addArgument('name', InputArgument::REQUIRED, "The lock's name")
            ->addArgument('program', InputArgument::REQUIRED | InputArgument::IS_ARRAY, 'The command, after --')
            ->addOption('wait', 'w', InputOption::VALUE_REQUIRED, 'Seconds to wait for the lock', '0')
            ->addOption('shared', 's', InputOption::VALUE_NONE, 'Take the lock shared')
            ->addOption('busy-status', null, InputOption::VALUE_REQUIRED, 'When busy; 0 is also silent', self::BUSY);
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        if (!function_exists('pcntl_fork') || !function_exists('posix_kill')) {
            throw new RuntimeException("This command needs PHP's pcntl and posix extensions.");
        }
        $name = $arguments->word('name');
        $busyStatus = $arguments->integer('busy-status', 0, 255);
        $timeout = $arguments->seconds('wait');
        $lock = new RsLock($name, backend: $backend);
        try {
            $lock->acquire($timeout, $arguments->flag('shared'));
        } catch (RsTimeoutException $busy) {
            if ($busyStatus !== 0) {
                $answer->error($busy->getMessage());
            }
            return $busyStatus;
        }

        $supervisor = new Supervisor($lock);
        $status = $supervisor->run($arguments->words('program'));
        if ($supervisor->wasCutOff) {
            $answer->error("The command was stopped, because the lease on the lock \"$name\" was not renewed in time.");
            return $status ?: self::LOST;
        }
        try {
            if ($lock->release()) {
                return $status;
            }
        } catch (RsBackendException $failure) {
            $answer->error($failure->getMessage());
            return $status;
        }
        $answer->error("The lock \"$name\" was lost while the command ran.");
        return $status ?: self::LOST;
    }
}
