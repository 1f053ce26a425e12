<?php

/*
 * A page that serves each client 10 requests a minute, however many workers they reach at once.
 * A client that has been quiet may send 3 together, and then one every 6 seconds.
 */

declare(strict_types=1);

$limiter = new RsRateLimiter('page', limit: 10, per: 60, burst: 3);
$decision = $limiter->attempt($_SERVER['REMOTE_ADDR'] ?? 'local');

if ($decision['allowed']) {
    echo "Served. You may send {$decision['remaining']} more right now.\n";
} else {
    $seconds = (int) ceil($decision['retryAfter']);
    http_response_code(429);
    header("Retry-After: $seconds");
    echo "Too many requests. Try again in $seconds s.\n";
}
