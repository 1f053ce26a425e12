<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsIpc\Operations\Scopes;
use Symfony\Component\HttpFoundation\IpUtils;
use Symfony\Component\HttpFoundation\Request as HttpRequest;
use Symfony\Component\HttpFoundation\Response as HttpResponse;

/** @internal One request to the dashboard in Laravel or Symfony, which share HttpFoundation. */
final class Mount
{
    /** With the private ranges, since a container sees its host at one of those. */
    private const NEARBY = ['127.0.0.0/8', '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '::1', 'fc00::/7'];

    private readonly Request $request;

    public function __construct(private readonly HttpRequest $http)
    {
        $headers = [];
        /** @var list<?string> $values */
        foreach ($http->headers->all() as $name => $values) {
            $headers[$name] = implode(',', $values);
        }
        $this->request = new Request($http->getRealMethod(), $http->query->all(), $headers);
    }

    /** The environment's name is not enough: a server may have it by mistake, and a tunnel may publish a laptop. */
    public function isFromDeveloper(): bool
    {
        $addresses = [(string) $this->http->server->get('REMOTE_ADDR'), ...$this->forwardedFor()];
        $isFar = static fn (string $address): bool => !IpUtils::checkIp(trim($address), self::NEARBY);
        return $this->request->hasLocalHost() && array_filter($addresses, $isFar) === [];
    }

    public function serve(Scopes $scopes, string $csrfToken = ''): HttpResponse
    {
        return self::convert((new Dashboard($scopes))->handle($this->request, $csrfToken));
    }

    public function refuse(string $reason): HttpResponse
    {
        return self::convert(Response::error(403, $reason));
    }

    /** @return array<string> the clients that proxies have named */
    private function forwardedFor(): array
    {
        $match = [];
        preg_match_all('/\bfor="?\[?([^\]",;]+)/i', (string) $this->request->header('forwarded'), $match);
        $listed = "{$this->request->header('x-forwarded-for')},{$this->request->header('x-real-ip')}";
        return array_filter([...explode(',', $listed), ...$match[1] ?? []]);
    }

    private static function convert(Response $response): HttpResponse
    {
        return new HttpResponse($response->body, $response->status, $response->headers);
    }
}
