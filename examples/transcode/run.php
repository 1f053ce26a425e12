<?php

/*
 * Starts the web server and both worker pools, in a temporary folder that goes when they stop.
 *
 *     php examples/transcode/run.php [PORT]        with rsipc installed, or RSIPC_EXTENSION=path/to/librsipc.so
 */

declare(strict_types=1);

namespace RsIpc\Examples\Transcode;

require __DIR__ . '/Services.php';

$port = filter_var($argv[1] ?? 0, FILTER_VALIDATE_INT, ['options' => ['min_range' => 0, 'max_range' => 65535]]);
$extension = (string) getenv('RSIPC_EXTENSION');
$problem = match (true) {
    $port === false => 'The port must be a number up to 65535. Leave it out for any free one.',
    !extension_loaded('rsipc') && !is_file($extension) => 'Install rsipc, or set RSIPC_EXTENSION to librsipc.so.',
    !shell_exec('command -v ffmpeg && command -v ffprobe') => 'Install ffmpeg (Debian: apt install ffmpeg).',
    default => null,
};
if ($problem !== null) {
    fwrite(STDERR, "$problem\n");
    exit(2);
}

$services = new Services(extension_loaded('rsipc') ? [] : ['-d', 'extension=' . (string) realpath($extension)]);
$services->start(__DIR__ . '/work.php', 'transcode');
$services->start(__DIR__ . '/work.php', 'publish');
$services->start(
    '-q',
    '-dupload_max_filesize=500M',
    '-dpost_max_size=501M',
    '-ddisplay_errors=0',
    '-derror_log=/dev/stderr',
    '-S',
    '127.0.0.1:' . (int) $port,
    '-t',
    __DIR__ . '/public',
    __DIR__ . '/web.php',
);

foreach ($services->output() as $line) {
    echo (string) preg_replace('/.*Development Server \((.+)\) started/', 'Open $1 (Ctrl-C stops)', $line);
}
exit($services->wereInterrupted ? 0 : 1);
