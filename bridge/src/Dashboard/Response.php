<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

/** @internal No other site may frame, embed or read one, and nothing may keep it. */
final class Response
{
    private const POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

    /** @var array<string, string> */
    public readonly array $headers;

    /** @param list<string> $directives added to the content security policy */
    public function __construct(
        public readonly int $status,
        string $type,
        public readonly string $body,
        array $directives = [],
    ) {
        $this->headers = [
            'Content-Type' => "$type; charset=utf-8",
            'Cache-Control' => 'no-store, private',
            'Content-Security-Policy' => implode('; ', [self::POLICY, ...$directives]),
            'Cross-Origin-Opener-Policy' => 'same-origin',
            'Cross-Origin-Resource-Policy' => 'same-origin',
            'Referrer-Policy' => 'same-origin',
            'X-Content-Type-Options' => 'nosniff',
            'X-Frame-Options' => 'DENY',
        ];
    }

    /** @param array<array-key, mixed> $data */
    public static function json(array $data): self
    {
        $flags = JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_UNICODE;
        return new self(200, 'application/json', json_encode($data, $flags));
    }

    public static function error(int $status, string $reason): self
    {
        return new self($status, 'text/plain', Display::line($reason, 4096) . "\n");
    }
}
