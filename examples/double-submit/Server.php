<?php

declare(strict_types=1);

namespace RsIpc\Examples\DoubleSubmit;

use RuntimeException;

/** A php-fpm of the example's own, with its files and its locks in one temporary folder. */
final class Server
{
    public readonly string $ledger;

    private readonly string $folder;

    /** @var resource */
    private $process;

    public function __construct(int $workers)
    {
        $fpm = self::fpm();
        $this->folder = '/dev/shm/rsipc-example-' . bin2hex(random_bytes(6));
        $this->ledger = "$this->folder/ledger";
        mkdir($this->folder, 0o700);
        touch($this->ledger);
        touch("$this->folder/log");
        file_put_contents("$this->folder/fpm.conf", <<<CONF
            [global]
            error_log = $this->folder/log
            [shop]
            listen = $this->folder/socket
            pm = static
            pm.max_children = $workers
            env[LEDGER] = $this->ledger
            php_value[rsipc.backend] = "shm://$this->folder/locks"
            php_value[output_buffering] = 0
            php_flag[display_errors] = on
            php_flag[html_errors] = off
            CONF);
        $this->process = self::start(
            [...$fpm, '--nodaemonize', '--allow-to-run-as-root', '--fpm-config', "$this->folder/fpm.conf"],
            [['file', '/dev/null', 'r'], STDERR],
        )[0];
        register_shutdown_function($this->stop(...));

        while (!str_contains((string) file_get_contents("$this->folder/log"), 'ready to handle connections')) {
            if (!proc_get_status($this->process)['running']) {
                throw new RuntimeException('php-fpm did not start: ' . (string) file_get_contents("$this->folder/log"));
            }
            usleep(10_000);
        }
    }

    /**
     * Sends a request as a web server would, and does not wait for it.
     *
     * @param array<string, int> $query
     * @return callable(): string waits for the first line of the answer
     */
    public function send(string $page, array $query): callable
    {
        [$client, $pipes] = self::start(
            ['cgi-fcgi', '-bind', '-connect', "$this->folder/socket"],
            [['file', '/dev/null', 'r'], ['pipe', 'w']],
            [
                'REQUEST_METHOD' => 'POST',
                'SCRIPT_FILENAME' => __DIR__ . "/$page",
                'QUERY_STRING' => http_build_query($query),
            ],
        );
        // Captures $client, since dropping it would close the pipe.
        return static function () use ($client, $pipes): string {
            $answer = $pipes[1] ?? throw new RuntimeException('cgi-fcgi has no output');
            stream_get_line($answer, 4096, "\r\n\r\n");
            do {
                $line = fgets($answer);
            } while ($line === "\n");
            proc_terminate($client);
            return trim((string) $line);
        };
    }

    private function stop(): void
    {
        proc_terminate($this->process);
        proc_close($this->process);
        exec('rm -rf ' . escapeshellarg($this->folder));
    }

    /** @return list<string> php-fpm, with the library that RSIPC_EXTENSION names or else as it is configured */
    private static function fpm(): array
    {
        $fpm = dirname(PHP_BINARY, 2) . '/sbin/php-fpm';
        $fpm .= is_executable($fpm) ? '' : PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
        $extension = (string) getenv('RSIPC_EXTENSION');
        $command = $extension === '' ? [$fpm] : [$fpm, '-n', '-d', 'extension=' . (realpath($extension) ?: $extension)];

        $output = [];
        exec(implode(' ', array_map(escapeshellarg(...), [...$command, '-m'])), $output);
        if (!in_array('rsipc', $output, true)) {
            fwrite(STDERR, "$fpm does not load rsipc. Install both, or set RSIPC_EXTENSION to librsipc.so.\n");
            exit(1);
        }
        return $command;
    }

    /**
     * @param list<string> $command
     * @param array{0: array{'file', '/dev/null', 'r'}, 1: array{'pipe', 'w'}|resource} $streams
     * @param array<string, string> $env
     * @return array{resource, array<int, resource>}
     */
    private static function start(array $command, array $streams, array $env = []): array
    {
        $pipes = [];
        $process = proc_open($command, $streams, $pipes, null, $env + getenv());
        return [$process ?: throw new RuntimeException('cannot run ' . implode(' ', $command)), $pipes];
    }
}
