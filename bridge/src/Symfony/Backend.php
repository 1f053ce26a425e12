<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use Closure;
use Error;
use LogicException;
use RsBackendException;
use RsFullException;
use RsIpc\Support\Dsn;
use RsIpc\Support\Extension;
use RsIpc\Support\Owner;
use RsUnsupportedException;
use RuntimeException;
use SensitiveParameter;
use ValueError;

/**
 * A DSN, and the setting that it came from. It is first touched when it is used, since `cache:clear` makes services
 * that it never uses, in builds that have neither the extension nor the server.
 *
 * @internal
 */
final class Backend
{
    private ?Dsn $opened = null;

    /** @param list<string> $folders the application's own, for whose owner root acts */
    public function __construct(
        public readonly Dsn $dsn,
        public readonly string $setting,
        private readonly array $folders = [],
    ) {
    }

    /** For a class that is also constructed without the bundle. */
    public static function of(#[SensitiveParameter] self|string|null $backend, string $class): self
    {
        if ($backend instanceof self) {
            return $backend;
        }
        Extension::ensureLoaded($class);
        return new self(Dsn::from($backend), trim($backend ?? '') === '' ? 'rsipc.backend' : "\$backend of $class");
    }

    /** Call it within attempt(). */
    public function reveal(): string
    {
        $this->opened ??= Owner::delegate($this->dsn, ...$this->folders);
        return $this->opened->reveal();
    }

    /**
     * Runs $action, and names the setting in whatever the back end refuses.
     *
     * @template T
     * @param Closure(): T $action
     * @param class-string<RuntimeException> $failure
     * @return T
     */
    public function attempt(Closure $action, string $failure = RuntimeException::class): mixed
    {
        try {
            Extension::ensureLoaded($this->setting);
        } catch (LogicException $missing) {
            // An Error, as for a bad DSN: Symfony's cache would take an Exception for a miss.
            throw new Error($missing->getMessage());
        }
        try {
            return $action();
        } catch (RsBackendException | RsFullException | RsUnsupportedException $cause) {
            // @mago-expect analysis:unsafe-instantiation
            throw new $failure("$this->setting: {$cause->getMessage()}", 0, $cause);
        } catch (ValueError $cause) {
            // Whoever wrote the setting called no constructor.
            $reason = preg_replace('/^\S+\(\): Argument #\d+ \(\$(\w+)\)/', '$1', $cause->getMessage());
            throw new ValueError("$this->setting: $reason", 0, $cause);
        }
    }
}
