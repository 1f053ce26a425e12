<?php

declare(strict_types=1);

use Symfony\Component\HttpFoundation\Request;

/** As the page sends it, by default from a developer's own browser. */
function dashboardRequest(string $query, array $server = [], array $cookies = [], string $host = 'localhost'): Request
{
    $server += $query === '' ? [] : ['HTTP_X_REQUESTED_WITH' => 'XMLHttpRequest'];
    $method = str_starts_with($query, 'do=') ? 'POST' : 'GET';
    return Request::create("http://$host/rsipc?$query", $method, cookies: $cookies, server: $server);
}

/** @return list<Request> those that even a local environment must refuse */
function strangersRequests(): array
{
    return [
        dashboardRequest('read=overview', host: 'evil.example'),
        dashboardRequest('read=overview', ['REMOTE_ADDR' => '203.0.113.7']),
        dashboardRequest('read=overview', ['HTTP_X_FORWARDED_FOR' => '10.0.0.1, 203.0.113.7']),
        dashboardRequest('read=overview', ['HTTP_X_REAL_IP' => '203.0.113.7']),
        dashboardRequest('read=overview', ['HTTP_FORWARDED' => 'for=10.0.0.1, For="[2001:db8::7]:80";proto=http']),
        dashboardRequest('read=overview', ['HTTP_ORIGIN' => 'http://evil.example']),
        dashboardRequest('read=overview', ['HTTP_SEC_FETCH_SITE' => 'same-site']),
    ];
}
