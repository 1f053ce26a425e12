<?php

/*
 * Stands in for the customers' servers, three of which are in trouble.
 */

declare(strict_types=1);

/** @var array{customer: string, type: string} $event */
$event = json_decode((string) file_get_contents('php://input'), true);
$attempt = (int) ($_SERVER['HTTP_ATTEMPT'] ?? 1);

http_response_code(match ("{$event['customer']} {$event['type']}") {
    'globex created' => $attempt < 3 ? 503 : 204,
    'initech paid' => 500,
    'umbrella refunded' => 410,
    default => 204,
});
