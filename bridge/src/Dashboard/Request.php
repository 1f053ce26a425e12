<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use SensitiveParameter;

/** @internal What the dashboard reads of an HTTP request. No request has a body. */
final class Request
{
    /**
     * @param array<array-key, mixed> $query
     * @param array<array-key, string> $headers by their names in lower case
     */
    public function __construct(
        public readonly string $method,
        private readonly array $query,
        #[SensitiveParameter] private readonly array $headers,
    ) {
    }

    public function header(string $name): ?string
    {
        return $this->headers[$name] ?? null;
    }

    /** A parameter's bytes. The page encodes them twice, so that no middleware trims or mends them. */
    public function optional(string $name): ?string
    {
        $value = $this->query[$name] ?? null;
        return match (true) {
            $value === null => null,
            is_string($value) => rawurldecode($value),
            default => throw new Refusal(400, "The parameter \"$name\" must be text."),
        };
    }

    public function required(string $name): string
    {
        return $this->optional($name) ?? throw new Refusal(400, "The parameter \"$name\" is missing.");
    }

    /** Browsers send Sec-Fetch-Site only to https and to loopback. It stays true behind a proxy that rewrites Host. */
    public function isCrossOrigin(): bool
    {
        $site = $this->header('sec-fetch-site');
        if ($site !== null) {
            return $site !== 'same-origin' && $site !== 'none';
        }
        $origin = $this->header('origin');
        $host = (string) $this->header('host');
        return $origin !== null && $origin !== "http://$host" && $origin !== "https://$host";
    }

    /** No stranger's DNS answers for these names, so no other site can rebind one to this machine. */
    public function hasLocalHost(): bool
    {
        $names = '127\.0\.0\.1|\[::1\]|localhost|[\w.-]+\.(localhost|test)';
        return preg_match("/^($names)(:\\d+)?$/Di", (string) $this->header('host')) === 1;
    }
}
