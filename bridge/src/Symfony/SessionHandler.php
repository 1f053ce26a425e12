<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use RsLock;
use RsSharedTable;
use RuntimeException;
use SensitiveParameter;
use Symfony\Component\HttpFoundation\Session\Storage\Handler\AbstractSessionHandler;

/** Sessions in a table. A request holds its session's lock from the first read to close(), or until it dies. */
final class SessionHandler extends AbstractSessionHandler
{
    private readonly Backend $backend;
    private ?RsSharedTable $table = null;
    /** @var array<string, RsLock> several, since PHP also reads an id to see whether it is free */
    private array $locks = [];

    /** @param Backend|string|null $backend a DSN, by default the INI setting rsipc.backend */
    public function __construct(#[SensitiveParameter] Backend|string|null $backend = null)
    {
        $this->backend = Backend::of($backend, self::class);
    }

    /**
     * Locks here and not in doRead(), which the parent skips for a new session.
     *
     * @param string $id
     * @mago-expect analysis:incompatible-parameter-name
     */
    public function read(#[SensitiveParameter] mixed $id): string
    {
        $key = self::key($id);
        $this->locks[$key] ??= $this->backend->attempt(function () use ($key): RsLock {
            $lock = new RsLock("symfony-session:$key", backend: $this->backend->reveal());
            $lock->acquire();
            return $lock;
        });
        return parent::read($id);
    }

    public function updateTimestamp(#[SensitiveParameter] string $id, #[SensitiveParameter] string $data): bool
    {
        $key = self::key($id);
        $this->backend->attempt(fn (): bool => $this->table()->touch($key, self::lifetime()));
        return true;
    }

    public function close(): bool
    {
        [$locks, $this->locks] = [$this->locks, []];
        foreach ($locks as $lock) {
            $this->backend->attempt($lock->release(...));
        }
        return true;
    }

    /** Entries expire by themselves. */
    public function gc(int $max_lifetime): int
    {
        return 0;
    }

    protected function doRead(#[SensitiveParameter] string $sessionId): string
    {
        $key = self::key($sessionId);
        return (string) $this->backend->attempt(fn (): mixed => $this->table()->get($key));
    }

    protected function doWrite(#[SensitiveParameter] string $sessionId, #[SensitiveParameter] string $data): bool
    {
        $key = self::key($sessionId);
        $this->backend->attempt(function () use ($key, $data): void {
            if (($this->locks[$key] ?? null)?->isHeld() === false) {
                throw new RuntimeException(
                    "{$this->backend->setting}: the session was not saved, because its lock was lost and another"
                    . ' request may have changed it.',
                );
            }
            $this->table()->set($key, $data, self::lifetime());
        });
        return true;
    }

    protected function doDestroy(#[SensitiveParameter] string $sessionId): bool
    {
        $key = self::key($sessionId);
        $this->backend->attempt(fn (): bool => $this->table()->delete($key));
        return true;
    }

    private function table(): RsSharedTable
    {
        return $this->table ??= new RsSharedTable(
            'symfony-sessions',
            allowedClasses: false,
            backend: $this->backend->reveal(),
        );
    }

    /** An id is a password, and `rsipc status` shows the names of locks. */
    private static function key(#[SensitiveParameter] string $sessionId): string
    {
        return substr(hash('sha256', $sessionId), 0, 40);
    }

    private static function lifetime(): int
    {
        return max(1, (int) ini_get('session.gc_maxlifetime'));
    }
}
