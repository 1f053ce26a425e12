<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Closure;
use RsFullException;
use RsIpc\Laravel\Room;
use RsSharedTable;

/**
 * A table for what cached pages must not push out. An evicting write drops entries also when it is the back end
 * that is short of room, so here a write first tries without, and then has the caches give way.
 *
 * @internal
 */
final class ProtectedTable extends Table
{
    private ?RsSharedTable $withoutEviction = null;

    /** @param Table|null $former where the first release of these drivers kept the same entries */
    public function __construct(TableSpec $spec, private readonly ?Table $former = null)
    {
        parent::__construct($spec);
    }

    public function get(string $key): mixed
    {
        return parent::get($key) ?? ($this->adopt($key, replace: false) ? parent::get($key) : null);
    }

    public function getMany(array $keys): array
    {
        return array_combine($keys, array_map($this->get(...), $keys));
    }

    public function add(string $key, mixed $value, ?float $ttl): bool
    {
        return parent::add($key, $value, $ttl) && !$this->adopt($key, replace: true);
    }

    public function delete(string $key): bool
    {
        $wasFormer = $this->former?->delete($key) ?? false;
        return parent::delete($key) || $wasFormer;
    }

    protected function findRoomFor(Closure $write): mixed
    {
        $dsn = $this->spec->backend->dsn();
        $size = $this->spec->size;
        $table = $this->withoutEviction ??= $this->spec->evict
            ? $this->openWith($size ?? Room::defaultLimit($dsn), evict: false)
            : $this->open();
        while (true) {
            try {
                return $write($table);
            } catch (RsFullException) {
                if (!Room::isDivided($dsn) || self::isNearLimit($table) || !Room::reclaim($dsn)) {
                    return $write($this->open());
                }
            }
        }
    }

    /** A table is full somewhat before its limit, since it leaves a share to its index. */
    private static function isNearLimit(RsSharedTable $table): bool
    {
        ['size' => $size, 'limit' => $limit] = $table->stats();
        return (int) $size > (int) $limit * 0.75;
    }

    /** Copies an entry, with its expiry, from the former table. False when that has none. */
    private function adopt(string $key, bool $replace): bool
    {
        $former = $this->former;
        $ttl = $former?->ttl($key);
        $value = $ttl === null ? null : $former?->get($key);
        if ($former === null || $ttl === null || $value === null) {
            return false;
        }
        $ttl = is_finite($ttl) ? max($ttl, 0.001) : null;
        $replace ? $this->set($key, $value, $ttl) : parent::add($key, $value, $ttl);
        // delete() goes there first, so one that came meanwhile shows now.
        if ($former->ttl($key) === null) {
            $this->deleteIf($key, $value);
        }
        return true;
    }
}
