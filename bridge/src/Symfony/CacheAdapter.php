<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use Closure;
use Generator;
use InvalidArgumentException;
use RsIpc\Support\Names;
use RsSharedTable;
use SensitiveParameter;
use Symfony\Component\Cache\Adapter\AbstractAdapter;
use Symfony\Component\Cache\Marshaller\DefaultMarshaller;
use Symfony\Component\Cache\Marshaller\MarshallerInterface;
use ValueError;

/**
 * A Symfony cache pool. Pools share a table, each under its namespace: a deploy to a new folder changes every
 * namespace, and what the old ones stored must be evicted in time.
 */
final class CacheAdapter extends AbstractAdapter
{
    private readonly Backend $backend;
    private readonly CacheEncoding $encoding;
    private ?RsSharedTable $table = null;

    /**
     * @param Backend|string|null $backend a DSN, by default the INI setting rsipc.backend
     * @param int|string|null $size the table's limit, as for RsSharedTable
     * @param bool $evict false puts this pool in another table, whose entries last until they expire
     */
    public function __construct(
        #[SensitiveParameter] Backend|string|null $backend = null,
        string $namespace = '',
        int $defaultLifetime = 0,
        ?MarshallerInterface $marshaller = null,
        private readonly int|string|null $size = null,
        private readonly bool $evict = true,
    ) {
        $this->backend = Backend::of($backend, self::class);
        $this->encoding = new CacheEncoding($marshaller ?? new DefaultMarshaller());
        $this->maxIdLength = Names::MAX_KEY;
        parent::__construct($namespace, $defaultLifetime);
    }

    /**
     * @param array<array-key, mixed> $ids
     * @return iterable<string, mixed>
     */
    protected function doFetch(array $ids): iterable
    {
        /** @var array<string> $ids */
        return $this->decode($this->onTable(static fn (RsSharedTable $table): array => $table->getMany($ids)));
    }

    protected function doHave(string $id): bool
    {
        return $this->onTable(static fn (RsSharedTable $table): bool => $table->has($id));
    }

    protected function doClear(string $namespace): bool
    {
        $this->onTable(static fn (RsSharedTable $table) => $table->clear($namespace));
        return true;
    }

    /** @param array<array-key, mixed> $ids */
    protected function doDelete(array $ids): bool
    {
        /** @var array<string> $ids */
        $this->onTable(static fn (RsSharedTable $table): array => array_map($table->delete(...), $ids));
        return true;
    }

    /**
     * @param array<array-key, mixed> $values
     * @return array<array-key, mixed> the ids that were not saved
     */
    protected function doSave(array $values, int $lifetime): array
    {
        [$values, $failed] = $this->encoding->encode($values);
        $this->onTable(static fn (RsSharedTable $table) => $table->setMany($values, $lifetime > 0 ? $lifetime : null));
        return $failed;
    }

    /**
     * @param array<array-key, mixed> $values
     * @return Generator<string, mixed>
     */
    private function decode(array $values): Generator
    {
        foreach ($values as $id => $value) {
            yield (string) $id => $this->encoding->decode($value);
        }
    }

    /**
     * @template T
     * @param Closure(RsSharedTable): T $action
     * @return T
     */
    private function onTable(Closure $action): mixed
    {
        $table = $this->table ??= $this->backend->attempt(fn (): RsSharedTable => new RsSharedTable(
            $this->evict ? 'symfony-cache' : 'symfony-state',
            $this->evict ? $this->size : null,
            $this->evict,
            allowedClasses: false,
            backend: $this->backend->reveal(),
        ));
        try {
            return $this->backend->attempt(static fn (): mixed => $action($table));
        } catch (ValueError $tooLarge) {
            // As an Exception, it is logged and the item is not saved.
            throw new InvalidArgumentException($tooLarge->getMessage(), 0, $tooLarge);
        }
    }
}
