<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsIpc\Console\Invocation;
use RuntimeException;

/** @internal PHP's own web server on loopback, as a child that ends when this process does. */
final class WebServer
{
    /** A subshell waits for the end of its input, which comes however this process ends. */
    private const LAUNCHER = 'exec 3<&0; (trap "" HUP INT QUIT TERM; read _ <&3; kill -9 $$) >&- 2>&- & exec "$@" 2>&1';
    private const OPTIONS = [
        '-q',
        '-ddisplay_errors=0',
        '-dlog_errors=1',
        '-derror_log=/dev/stderr',
        '-dexpose_php=0',
        '-denable_post_data_reading=0',
        '-dmemory_limit=1G',
    ];

    public readonly int $port;
    /** @var resource */
    private readonly mixed $process;
    /** @var resource */
    private readonly mixed $output;

    /** @param int $port 0 for any that is free */
    public function __construct(Standalone $site, int $port)
    {
        $php = [PHP_BINARY, ...Invocation::phpOptions(), ...self::OPTIONS];
        $environment = [Standalone::SETTINGS => $site->settings()] + Invocation::environment();
        // Its workers would outlive it.
        unset($environment['PHP_CLI_SERVER_WORKERS']);
        $pipes = [];
        $this->process = proc_open(
            ['/bin/sh', '-c', self::LAUNCHER, 'sh', ...$php, '-S', "127.0.0.1:$port", __DIR__ . '/router.php'],
            [['pipe', 'r'], ['pipe', 'w']],
            $pipes,
            null,
            $environment,
        ) ?: throw new RuntimeException("PHP's web server could not be started.");
        /** @var array{resource, resource} $pipes */
        $this->output = $pipes[1];

        $said = '';
        $match = [];
        while (preg_match('#http://127\.0\.0\.1:(\d+)\) started#', $said, $match) !== 1) {
            $said .= $this->nextLine() ?? throw new RuntimeException(
                (string) preg_replace('/^\[.*?\] /', '', $said) . '. Choose another --port, or leave it out.',
            );
        }
        $this->port = (int) ($match[1] ?? 0);
    }

    /** Waits for a line of its log. Null once it has ended. */
    public function nextLine(): ?string
    {
        $line = fgets($this->output);
        if ($line === false) {
            proc_close($this->process);
            return null;
        }
        return rtrim($line);
    }
}
