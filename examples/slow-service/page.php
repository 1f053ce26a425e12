<?php

/*
 * A page that calls a slow service, with at most 3 calls under way, so that the other workers stay free.
 */

declare(strict_types=1);

$askTheService = static fn (): string => (string) file_get_contents((string) getenv('SLOW_SERVICE_URL'));

try {
    // A worker that is killed in mid-call gives its permit back.
    echo (new RsSemaphore('slow-service', limit: 3))->synchronized($askTheService, timeout: 0.5);
} catch (RsTimeoutException) {
    http_response_code(503);
    header('Retry-After: 5');
    echo "The service is busy. Try again shortly.\n";
}
