<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsIpc\Operations\OneScope;
use SensitiveParameter;

/**
 * @internal The dashboard inside PHP's own web server, for whoever has the token.
 *
 * The page sends the token in a header. A cookie would go to every other port of this machine too.
 */
final class Standalone
{
    /** The variable of the environment that has the settings. Other users can read a command line. */
    public const SETTINGS = 'RSIPC_DASHBOARD';

    /** @param list<string> $queues */
    public function __construct(
        #[SensitiveParameter] public readonly string $token,
        #[SensitiveParameter] private readonly string $backend,
        private readonly array $queues,
    ) {
    }

    public function settings(): string
    {
        return http_build_query(['token' => $this->token, 'backend' => $this->backend, 'queues' => $this->queues]);
    }

    public static function serveThisRequest(): void
    {
        $settings = [];
        parse_str((string) getenv(self::SETTINGS), $settings);
        /** @var array{token: string, backend: string, queues?: list<string>} $settings */
        $server = new self($settings['token'], $settings['backend'], $settings['queues'] ?? []);
        $headers = array_change_key_case(getallheaders() ?: []);
        $response = $server->handle(new Request($_SERVER['REQUEST_METHOD'], $_GET, $headers));
        http_response_code($response->status);
        foreach ($response->headers as $name => $value) {
            header("$name: $value");
        }
        echo $response->body;
    }

    private function handle(Request $request): Response
    {
        if (!$request->hasLocalHost()) {
            return Response::error(403, 'The dashboard answers only at 127.0.0.1 or localhost.');
        }
        $hasToken = hash_equals($this->token, (string) $request->header('x-rsipc-token'));
        return $hasToken || Dashboard::isForPage($request)
            ? (new Dashboard(new OneScope($this->backend, $this->queues)))->handle($request)
            : Response::error(401, 'This needs the token that `rsipc dashboard` printed.');
    }
}
