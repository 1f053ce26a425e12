<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

/** @internal The page, which has no data. Its style and script are inline, so that one route serves everything. */
final class Page
{
    /** They share one scope, in this order. */
    private const SCRIPTS = [
        'dom', 'format', 'timeline', 'charts', 'parts', 'overview', 'queues', 'locks', 'tables', 'app',
    ];

    public static function response(string $csrfToken): Response
    {
        $style = self::asset('page.css');
        $script = implode("\n", array_map(static fn (string $name): string => self::asset("$name.js"), self::SCRIPTS));
        $html = strtr(self::asset('page.html'), [
            '{style}' => $style,
            '{script}' => $script,
            '{csrf}' => htmlspecialchars($csrfToken),
        ]);
        return new Response(200, 'text/html', $html, [
            'script-src ' . self::hashSource($script),
            'style-src ' . self::hashSource($style),
            "connect-src 'self'",
            'img-src data:',
            "require-trusted-types-for 'script'",
        ]);
    }

    /** A browser hashes the text after it has turned CRLF, which a checkout may have, into LF. */
    private static function asset(string $name): string
    {
        return str_replace("\r\n", "\n", (string) file_get_contents(__DIR__ . "/assets/$name"));
    }

    private static function hashSource(string $text): string
    {
        return "'sha256-" . base64_encode(hash('sha256', $text, true)) . "'";
    }
}
