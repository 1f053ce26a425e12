<?php

declare(strict_types=1);

namespace RsIpc\Tests;

use Closure;

/** A private php-fpm on a Unix socket, driven by cgi-fcgi. */
final class Fpm
{
    private string $folder;
    private Child $master;

    /**
     * @param array<string, string|int> $pool settings of the pool, such as pm.max_children
     * @param array<string, string> $env
     */
    public function __construct(array $pool = [], array $env = [])
    {
        $this->folder = tempFolder();
        $pool += ['listen' => "$this->folder/socket", 'pm' => 'static', 'pm.max_children' => 1, 'clear_env' => 'no'];
        $config = "[global]\nerror_log = $this->folder/log\n[test]\n";
        foreach ($pool as $name => $value) {
            $config .= "$name = $value\n";
        }
        file_put_contents("$this->folder/fpm.conf", $config);
        touch("$this->folder/log");

        $this->master = new Child([
            self::binary(), '--nodaemonize', '--allow-to-run-as-root', '--fpm-config', "$this->folder/fpm.conf",
            '-d', 'display_errors=1', '-d', 'html_errors=0', '-d', 'log_errors=0', '-d', 'output_buffering=0',
        ], $env, endSignal: SIGTERM);
        $this->awaitStart(1);
    }

    /** Debian's name for it, or the one that PHP's own `make install` gives. */
    public static function binary(): string
    {
        $base = dirname(PHP_BINARY, 2) . '/sbin/php-fpm';
        $debian = $base . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
        return is_executable($debian) ? $debian : $base;
    }

    /** As spawn(), in a worker. Returns once the request has begun; signals go to that worker. */
    public function request(Closure $body): Child
    {
        $fifo = tempPath();
        posix_mkfifo($fifo, 0644);
        $request = new Child(
            $this->client(),
            ['RSIPC_TEST_INPUT' => $fifo] + self::parameters($body),
            fopen($fifo, 'r+e'),
        );
        while ($request->line() !== "\r") {
            continue;
        }
        return adoptScript($request);
    }

    /** Makes one request after another. Each must reach the end of $body. */
    public function repeat(int $times, Closure $body): void
    {
        $loop = 'n=$1; shift; for _ in $(seq "$n"); do "$@" </dev/null; done';
        $requests = new Child(['sh', '-c', $loop, 'sh', (string) $times, ...$this->client()], self::parameters($body));
        assertSame($times, substr_count($requests->output(), Script::RESULT), 'requests that finished');
    }

    /** As `systemctl reload`. Returns once the new master is ready. */
    public function reload(): void
    {
        $starts = $this->starts();
        $this->master->signal(SIGUSR2);
        $this->awaitStart($starts + 1);
    }

    public function socket(): string
    {
        return "$this->folder/socket";
    }

    public function log(): string
    {
        return file_get_contents("$this->folder/log");
    }

    /** @return list<string> */
    private function client(): array
    {
        return ['cgi-fcgi', '-bind', '-connect', "$this->folder/socket"];
    }

    /** @return array<string, string> */
    private static function parameters(Closure $body): array
    {
        // FPM runs only files whose names end in .php.
        $script = tempFolder() . '/index.php';
        rename(Script::write($body), $script);
        return ['REQUEST_METHOD' => 'GET', 'SCRIPT_FILENAME' => $script];
    }

    private function starts(): int
    {
        return substr_count($this->log(), 'ready to handle connections');
    }

    private function awaitStart(int $count): void
    {
        eventually(function () use ($count) {
            processState($this->master->pid) ?? fail("php-fpm ended: {$this->master->output()}{$this->log()}");
            return $this->starts() >= $count;
        }, 'php-fpm to start');
    }
}
