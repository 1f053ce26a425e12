<?php

/*
 * A page that serves each client 10 requests a minute, however many workers they reach at once.
 */

declare(strict_types=1);

$limit = 10;
$window = 60;

// With evict, a flood of new addresses displaces the quiet ones instead of filling the table.
$counts = new RsSharedTable('rate-limit', size: 1 << 20, evict: true);
$client = $_SERVER['REMOTE_ADDR'] ?? 'local';

// The ttl counts only for the request that creates the key, so the window starts there.
$count = $counts->increment($client, ttl: $window);
if ($count > $limit) {
    $seconds = (int) ceil($counts->ttl($client) ?? 0);
    http_response_code(429);
    header("Retry-After: $seconds");
    echo "Too many requests. Try again in $seconds s.\n";
} else {
    echo "Served request $count of $limit.\n";
}
