<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\HttpKernel\KernelEvents;

/**
 * Ends a request's holds in a server whose worker outlives it. Nowhere else: a command or a test that sends a
 * request through the kernel still counts on its own locks.
 *
 * @internal
 */
final class RequestListener implements EventSubscriberInterface
{
    private bool $isInRequest = false;

    /** @param bool|null $isEnabled null to recognise the server */
    public function __construct(private readonly ?bool $isEnabled)
    {
    }

    /** @return array<string, array{string, int}> */
    public static function getSubscribedEvents(): array
    {
        return [KernelEvents::REQUEST => ['begin', PHP_INT_MAX], KernelEvents::TERMINATE => ['end', PHP_INT_MIN]];
    }

    public function begin(): void
    {
        $this->isInRequest = true;
    }

    public function end(): void
    {
        $this->isInRequest = false;
        if (function_exists('rsipc_end_request') && ($this->isEnabled ?? self::isWorkerRuntime())) {
            rsipc_end_request();
        }
    }

    /** For a request that was never terminated. Messenger resets services too, while it holds messages. */
    public function reset(): void
    {
        if ($this->isInRequest) {
            $this->end();
        }
    }

    private static function isWorkerRuntime(): bool
    {
        $mode = [];
        parse_str(self::variable('APP_RUNTIME_MODE'), $mode);
        return (bool) ($mode['worker'] ?? false)
            || (bool) self::variable('FRANKENPHP_WORKER')
            || self::variable('RR_MODE') === 'http';
    }

    private static function variable(string $name): string
    {
        $value = $_SERVER[$name] ?? $_ENV[$name] ?? getenv($name);
        return is_scalar($value) ? (string) $value : '';
    }
}
