<?php

/*
 * Sends four customers their webhooks, through a receiver on loopback that it starts itself.
 *
 *     php examples/webhooks/run.php [DSN]        with rsipc installed; or scripts/demo webhooks
 */

declare(strict_types=1);

if (!extension_loaded('rsipc')) {
    fwrite(STDERR, "Install rsipc, or run scripts/demo webhooks.\n");
    exit(2);
}

$name = 'webhooks-' . bin2hex(random_bytes(6));
$folder = "/dev/shm/rsipc-$name";
$dsn = $argv[1] ?? "shm://$folder";
// After a failure an event waits 0.2 s, then 0.4 s, then 0.8 s. A real sender would take minutes and hours.
$queue = new RsQueue($name, maxAttempts: 4, backend: $dsn, backoff: [0.2, 0.4, 0.8]);

/** @var ArrayObject<int, resource> $processes */
$processes = new ArrayObject();
register_shutdown_function(static function () use ($processes, $queue, $name, $dsn, $folder): void {
    foreach (array_reverse($processes->getArrayCopy()) as $process) {
        proc_terminate($process);
        proc_close($process);
    }
    $queue->destroy();
    (new RsRateLimiter($name, 1, 1, backend: $dsn))->destroy();
    exec('rm -rf ' . escapeshellarg($folder));
});
pcntl_async_signals(true);
foreach ([SIGINT, SIGTERM, SIGHUP] as $signal) {
    pcntl_signal($signal, static fn (): never => exit(1));
}

$pipes = [];
$receiver = [PHP_BINARY, '-q', '-S', '127.0.0.1:0', __DIR__ . '/receiver.php'];
$processes->append(proc_open($receiver, [2 => ['pipe', 'w']], $pipes) ?: exit(1));
$greeting = (string) fgets($pipes[2] ?? exit(1));
$url = [];
if (preg_match('~http://127\.0\.0\.1:\d+~', $greeting, $url) !== 1) {
    fwrite(STDERR, "The receiver did not start: $greeting\n");
    exit(1);
}

[$ids, $createdAt] = [[], microtime(true)];
foreach (['created', 'paid', 'refunded'] as $type) {
    foreach (['acme', 'globex', 'initech', 'umbrella'] as $customer) {
        $event = ['customer' => $customer, 'type' => $type, 'createdAt' => $createdAt];
        // The group keeps a customer's events in order, and the id makes this push safe to repeat.
        $ids[] = $queue->push($event, id: "$customer-$type", group: $customer);
    }
}

// Each attempt is printed, so the log would only repeat the failures.
$options = ['-derror_log=/dev/null', '-ddisplay_errors=stderr'];
$workers = [PHP_BINARY, ...$options, __DIR__ . '/deliver.php', $name, $url[0] ?? ''];
$none = [];
$processes->append(proc_open($workers, [], $none, null, ['RSIPC_BACKEND' => $dsn] + getenv()) ?: exit(1));

$delivered = 0;
foreach ($ids as $id) {
    try {
        $queue->await($id, timeout: 60);
        $delivered++;
    } catch (RsJobFailedException) {
        continue;
    }
}
echo "\n$delivered of ", count($ids), " events were delivered. Dead letters, which requeue() would send again:\n";
foreach ($queue->failed() as $id => ['error' => $error]) {
    echo "  $id: $error\n";
}
