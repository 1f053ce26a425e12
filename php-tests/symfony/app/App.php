<?php

declare(strict_types=1);

namespace RsIpc\Tests\Symfony;

use Composer\InstalledVersions;
use Psr\Container\ContainerInterface;
use RsIpc\Tests\Child;
use Symfony\Bundle\FrameworkBundle\Console\Application;
use Symfony\Component\Console\Input\StringInput;

/** A Symfony application in a temporary folder. Children can capture it. */
final class App
{
    public readonly string $folder;

    /** @param string $yaml as in config/packages */
    public function __construct(string $yaml)
    {
        $this->folder = tempFolder();
        mkdir("$this->folder/var");
        // Symfony would take the percent-encoded bytes of a DSN for parameters.
        file_put_contents("$this->folder/config.yaml", preg_replace('/(?<!%)%(?=[0-9A-F]{2})/', '%%', $yaml));
    }

    public static function loadLibraries(): void
    {
        $components = ['Console', 'Lock', 'Messenger', 'RateLimiter', 'Semaphore', 'Yaml'];
        loadLibraries('Symfony/Bundle/FrameworkBundle', ...preg_filter('/^/', 'Symfony/Component/', $components));
        // Symfony 7 asks Composer what is installed. Debian's has an empty answer, which means everything.
        if (!class_exists(InstalledVersions::class)) {
            require_once '/usr/share/php/Composer/InstalledVersions.php';
        }
    }

    public function kernel(): Kernel
    {
        self::loadLibraries();
        $kernel = new Kernel($this->folder);
        $kernel->boot();
        return $kernel;
    }

    /** Gives the private services too. */
    public function boot(): ContainerInterface
    {
        return $this->kernel()->getContainer()->get('test.service_container');
    }

    /** @param array<string, string> $env */
    public function console(string $words, array $env = []): Child
    {
        $app = $this;
        return spawn(static function () use ($app, $words) {
            $kernel = $app->kernel();
            $console = new Application($kernel);
            $console->run(new StringInput($words));
        }, env: $env + ['COLUMNS' => '300']);
    }

    /** Runs a command that must succeed, and gives its output. */
    public function run(string $words, array $env = []): string
    {
        $child = $this->console($words, $env);
        $output = $child->output();
        assertSame(0, $child->wait(), "the status of $words, which said:\n$output");
        return $output;
    }
}
