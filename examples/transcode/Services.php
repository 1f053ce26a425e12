<?php

declare(strict_types=1);

namespace RsIpc\Examples\Transcode;

use Generator;
use RuntimeException;

/** Stands in for systemd: runs PHP processes that share a folder and a back end, until one ends or Ctrl-C. */
final class Services
{
    public bool $wereInterrupted = false;

    private readonly string $folder;
    private readonly string $namespace;
    /** @var list<resource> */
    private array $processes = [];
    /** @var list<resource> */
    private array $outputs = [];

    /** @param list<string> $phpOptions */
    public function __construct(private readonly array $phpOptions)
    {
        $name = 'rsipc-transcode-' . bin2hex(random_bytes(6));
        $this->folder = sys_get_temp_dir() . "/$name";
        $this->namespace = "/dev/shm/$name";

        pcntl_async_signals(true);
        foreach ([SIGINT, SIGTERM, SIGHUP] as $signal) {
            pcntl_signal($signal, fn (): bool => $this->wereInterrupted = true);
        }
        register_shutdown_function($this->stop(...));
        mkdir($this->folder, 0o700);
    }

    public function start(string ...$arguments): void
    {
        $pipes = [];
        $process = proc_open(
            [PHP_BINARY, ...$this->phpOptions, "-drsipc.backend=shm://$this->namespace", ...array_values($arguments)],
            [['file', '/dev/null', 'r'], STDOUT, ['pipe', 'w']],
            $pipes,
            null,
            // A killed process leaves its temporary files, which must go with the rest.
            ['TRANSCODE_FOLDER' => $this->folder, 'TMPDIR' => $this->folder] + getenv(),
        );
        $this->processes[] = $process ?: throw new RuntimeException('cannot run ' . PHP_BINARY);
        $this->outputs[] = $pipes[2] ?? throw new RuntimeException('PHP has no output');
    }

    /** @return Generator<int, string> what the processes log */
    public function output(): Generator
    {
        while (!$this->wereInterrupted) {
            $ready = $this->outputs;
            $none = null;
            if (!@stream_select($ready, $none, $none, 1, 0)) {
                continue;
            }
            foreach ($ready as $output) {
                $line = fgets($output);
                if ($line === false) {
                    return;
                }
                yield $line;
            }
        }
    }

    private function stop(): void
    {
        foreach ($this->processes as $process) {
            proc_terminate($process);
        }
        foreach ($this->processes as $process) {
            proc_close($process);
        }
        exec('rm -rf ' . escapeshellarg($this->folder) . ' ' . escapeshellarg($this->namespace));
    }
}
