<?php

declare(strict_types=1);

namespace RsIpc\Swoole;

use Countable;
use EmptyIterator;
use Error;
use Iterator;
use RsFullException;
use RsSharedTable;
use SensitiveParameter;

/**
 * Swoole\Table's methods over an RsSharedTable. A row is an array in it, and the columns belong to this object.
 *
 * @psalm-type Row = array<array-key, int|float|string>
 * @implements Iterator<string, Row>
 */
final class Table implements Countable, Iterator
{
    public const TYPE_INT = 1;
    public const TYPE_FLOAT = 2;
    public const TYPE_STRING = 3;

    private const MIN_ROWS = 64;
    private const ZEROS = [self::TYPE_INT => 0, self::TYPE_FLOAT => 0.0, self::TYPE_STRING => ''];

    /** As they were at create(). */
    public ?int $size = null;
    public ?int $memorySize = null;

    private readonly RsSharedTable $table;
    private bool $isCreated = false;
    /** @var Row each column's zero, which also tells its type */
    private array $emptyRow = [];
    /** @var Iterator<string, mixed> */
    private Iterator $rows;

    /**
     * @param int $table_size no limit: the table grows
     * @param float $conflict_proportion has no effect, since no key is refused for colliding
     * @param string|null $backend a DSN, by default the INI setting rsipc.backend
     */
    public function __construct(
        private readonly int $table_size,
        float $conflict_proportion = 0.2,
        string $name = '',
        #[SensitiveParameter] ?string $backend = null,
    ) {
        $this->table = new RsSharedTable(Name::check($name, self::class), allowedClasses: false, backend: $backend);
        $this->rows = new EmptyIterator();
    }

    /** @param int $size no limit: a longer string is stored whole */
    public function column(string $name, int $type, int $size = 0): bool
    {
        if ($this->isCreated) {
            return self::warn("the column $name comes after create()");
        }
        if (!isset(self::ZEROS[$type])) {
            return self::warn("the column $name must be of TYPE_INT, TYPE_FLOAT or TYPE_STRING");
        }
        $this->emptyRow[$name] = self::ZEROS[$type];
        return true;
    }

    /** Rows that the name has already stay. */
    public function create(): bool
    {
        $this->isCreated = true;
        $this->size = $this->getSize();
        $this->memorySize = $this->getMemorySize();
        return true;
    }

    /** Empties the table for every process. */
    public function destroy(): bool
    {
        $this->table()->destroy();
        $this->isCreated = false;
        return true;
    }

    /** @param array<array-key, mixed> $value columns that it leaves out keep their values */
    public function set(string $key, array $value): bool
    {
        $given = $this->cast(array_intersect_key($value, $this->emptyRow));
        try {
            // Even a whole row is merged: another release of the application may have more columns.
            $this->table()->update($key, static fn (?array $row): array => $given + ($row ?? []));
            return true;
        } catch (RsFullException $full) {
            return self::warn($full->getMessage());
        }
    }

    /** @return Row|int|float|string|false */
    public function get(string $key, ?string $field = null): array|int|float|string|false
    {
        $stored = $this->table()->get($key);
        if ($stored === null) {
            return false;
        }
        return $field === null ? $this->row($stored) : $this->row($stored)[$field] ?? false;
    }

    public function exists(string $key): bool
    {
        return $this->table()->has($key);
    }

    public function exist(string $key): bool
    {
        return $this->exists($key);
    }

    public function del(string $key): bool
    {
        return $this->table()->delete($key);
    }

    public function delete(string $key): bool
    {
        return $this->del($key);
    }

    public function incr(string $key, string $column, int|float $incrby = 1): int|float|false
    {
        $zero = $this->emptyRow[$column] ?? null;
        if ($zero === null || is_string($zero)) {
            return self::warn("there is no column $column of numbers");
        }
        try {
            return $this->table()->increment($key, is_int($zero) ? (int) $incrby : (float) $incrby, field: $column);
        } catch (RsFullException $full) {
            return self::warn($full->getMessage());
        }
    }

    public function decr(string $key, string $column, int|float $incrby = 1): int|float|false
    {
        return $this->incr($key, $column, -$incrby);
    }

    /** @return int<0, max> */
    public function count(int $mode = COUNT_NORMAL): int
    {
        return $this->isCreated ? count($this->table) * ($mode === COUNT_NORMAL ? 1 : count($this->emptyRow)) : 0;
    }

    /** The rows that were asked for, or that there are, rounded up to a power of two. */
    public function getSize(): int
    {
        $rows = min(max($this->table_size, $this->count(), self::MIN_ROWS), 1 << 62);
        return 1 << strlen(decbin($rows - 1));
    }

    public function getMemorySize(): int
    {
        return $this->isCreated ? $this->table->stats()['size'] ?? 0 : 0;
    }

    /** @return array<string, ?int> Swoole's `num`, and in place of its hash's figures those of RsSharedTable */
    public function stats(): array
    {
        $stats = $this->table()->stats();
        return ['num' => $stats['entries']] + $stats;
    }

    public function rewind(): void
    {
        $this->rows = $this->table()->getIterator();
        $this->rows->rewind();
    }

    public function valid(): bool
    {
        return $this->rows->valid();
    }

    /** @return ?Row */
    public function current(): ?array
    {
        return $this->valid() ? $this->row($this->rows->current()) : null;
    }

    public function key(): ?string
    {
        return $this->valid() ? $this->rows->key() : null;
    }

    public function next(): void
    {
        $this->rows->next();
    }

    /** @return Row */
    private function row(mixed $stored): array
    {
        $known = is_array($stored) ? array_intersect_key($stored, $this->emptyRow) : [];
        return $this->cast(array_replace($this->emptyRow, $known));
    }

    /**
     * @param array<array-key, mixed> $values of known columns
     * @return Row
     */
    private function cast(array $values): array
    {
        $row = [];
        foreach ($values as $column => $value) {
            $zero = $this->emptyRow[$column];
            $row[$column] = is_int($zero) ? (int) $value : (is_float($zero) ? floatval($value) : (string) $value);
        }
        return $row;
    }

    private function table(): RsSharedTable
    {
        return $this->isCreated ? $this->table : throw new Error('Call create() before using the table.');
    }

    /** Where Swoole warns and gives false, so does this. */
    private static function warn(string $reason): false
    {
        trigger_error(self::class . ": $reason", E_USER_WARNING);
        return false;
    }
}
