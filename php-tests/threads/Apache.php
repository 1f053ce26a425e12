<?php

declare(strict_types=1);

namespace RsIpc\Tests;

use Closure;

/** A private Apache on loopback: one process, in which a thread-safe PHP runs on many threads. */
final class Apache
{
    private int $port;
    private Child $server;

    /** @param array<string, string> $ini */
    public function __construct(int $threads, array $ini = [])
    {
        $folder = tempFolder();
        $probe = stream_socket_server('tcp://127.0.0.1:0');
        $this->port = (int) explode(':', stream_socket_get_name($probe, false))[1];
        fclose($probe);

        [$modules, $library, $root] = ['/usr/lib/apache2/modules', self::library(), sys_get_temp_dir()];
        $config = <<<CONFIG
            LoadModule mpm_event_module $modules/mod_mpm_event.so
            LoadModule authz_core_module $modules/mod_authz_core.so
            LoadModule php_module $library
            ServerName localhost
            Listen 127.0.0.1:$this->port
            PidFile $folder/pid
            ErrorLog $folder/log
            DocumentRoot $root
            SetHandler application/x-httpd-php
            ServerLimit 1
            StartServers 1
            ThreadLimit $threads
            ThreadsPerChild $threads
            MaxRequestWorkers $threads

            CONFIG;
        foreach ($ini + ['display_errors' => '1', 'html_errors' => '0', 'max_execution_time' => '0'] as $name => $to) {
            $config .= "php_value $name \"$to\"\n";
        }
        file_put_contents("$folder/conf", $config);
        touch("$folder/log");

        // It signals its whole process group when it ends, so it needs one of its own.
        $command = ['setsid', '/usr/sbin/apache2', '-DFOREGROUND', '-d', $folder, '-f', "$folder/conf"];
        $this->server = new Child($command, endSignal: SIGTERM);
        eventually(function () use ($folder) {
            $log = file_get_contents("$folder/log");
            processState($this->server->pid) ?? fail("Apache ended: {$this->server->output()}$log");
            return str_contains($log, 'resuming normal operations');
        }, 'Apache to start');
    }

    public static function library(): string
    {
        return dirname(PHP_BINARY, 2) . '/libphp.so';
    }

    /** As spawn(), on one of the threads. Returns once the request has begun. */
    public function request(Closure $body): Child
    {
        $fifo = tempPath();
        posix_mkfifo($fifo, 0644);
        $target = basename(Script::write($body)) . '?' . $fifo;
        $client = 'exec 3<>"/dev/tcp/127.0.0.1/$0"; printf "GET /%s HTTP/1.0\r\n\r\n" "$1" >&3; exec cat <&3';
        $request = new Child(['bash', '-c', $client, (string) $this->port, $target], [], fopen($fifo, 'r+e'));
        while ($request->line() !== "\r") {
            continue;
        }
        return adoptScript($request);
    }
}
