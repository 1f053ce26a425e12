<?php

/*
 * The workers: php deliver.php NAME URL. Start this on as many machines as you like; they share one rate limit.
 */

declare(strict_types=1);

use RsIpc\WorkerPool;

require __DIR__ . '/../../bridge/autoload.php';

[$name, $url] = [$argv[1] ?? 'webhooks', $argv[2] ?? exit("usage: php deliver.php NAME URL\n")];
$dsn = getenv('RSIPC_BACKEND') ?: null;

$deliver = static function (RsJob $job) use ($url): void {
    /** @var array{customer: string, type: string, createdAt: float} $event */
    $event = $job->payload();
    $request = stream_context_create(['http' => [
        'method' => 'POST',
        // A job can run twice, so the receiver needs its id to tell a repeat.
        'header' => ['Content-Type: application/json', "Webhook-Id: {$job->id()}", "Attempt: {$job->attempts()}"],
        'content' => json_encode($event),
        'timeout' => 30,
        'follow_location' => 0,
        'ignore_errors' => true,
    ]]);
    $age = microtime(true) - $event['createdAt'];
    $headers = @get_headers($url, context: $request) ?: throw new RuntimeException('no answer');
    $status = (int) substr((string) ($headers[0] ?? ''), strlen('HTTP/1.1 '));
    printf("%5.2f s  %-8s %-8s attempt %d: %d\n", $age, $event['customer'], $event['type'], $job->attempts(), $status);

    if ($status === 410) {
        // Another attempt would not help.
        $job->fail('HTTP 410');
    } elseif ($status < 200 || $status >= 300) {
        // The queue retries after its back-off, and the customer's later events wait for this one.
        throw new RuntimeException("HTTP $status");
    }
};

(new WorkerPool(
    new RsQueue($name, backend: $dsn),
    $deliver,
    workers: 4,
    timeLimit: 60,
    rateLimit: new RsRateLimiter($name, limit: 10, per: 1, burst: 1, backend: $dsn),
))->run();
