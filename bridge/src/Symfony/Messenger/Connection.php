<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Messenger;

use Closure;
use RsException;
use RsIpc\Symfony\Backend;
use RsQueue;
use SensitiveParameter;
use Symfony\Component\Messenger\Exception\TransportException;
use ValueError;

/**
 * A transport's options, and the queue that they describe.
 *
 * @internal
 */
final class Connection
{
    public const OPTIONS = ['queue_name', 'size', 'max_crashes', 'auto_setup'];

    private ?RsQueue $queue = null;
    /** @var array<array-key, mixed> */
    private readonly array $options;
    /** @var list<array-key> without their values, which may be secrets */
    private readonly array $unknownOptions;

    /** @param array<array-key, mixed> $options */
    public function __construct(
        private readonly Backend $backend,
        public readonly string $name,
        #[SensitiveParameter] array $options,
        private readonly Installation $installation,
    ) {
        $this->options = array_intersect_key($options, array_flip(self::OPTIONS));
        $this->unknownOptions = array_keys(array_diff_key($options, $this->options));
    }

    /**
     * @template T
     * @param Closure(RsQueue): T $action
     * @return T
     */
    public function attempt(Closure $action): mixed
    {
        try {
            $withQueue = fn (): mixed => $action($this->queue ??= $this->open());
            return $this->backend->attempt($withQueue, TransportException::class);
        } catch (RsException $cause) {
            throw new TransportException("{$this->backend->setting}: {$cause->getMessage()}", 0, $cause);
        }
    }

    public function maxCrashes(): int
    {
        $range = ['options' => ['min_range' => 1, 'max_range' => 1_000_000]];
        $crashes = filter_var($this->options['max_crashes'] ?? 3, FILTER_VALIDATE_INT, $range);
        return is_int($crashes) ? $crashes : throw new ValueError('max_crashes must be from 1 to 1000000.');
    }

    private function open(): RsQueue
    {
        if ($this->unknownOptions !== []) {
            $known = implode(', ', self::OPTIONS);
            throw new ValueError("unknown option \"{$this->unknownOptions[0]}\". The transport has $known.");
        }
        $name = $this->options['queue_name'] ?? $this->name;
        $size = $this->options['size'] ?? null;
        if (!is_string($name) && !is_int($name)) {
            throw new ValueError('queue_name must be a string.');
        }
        if (!is_string($size) && !is_int($size) && $size !== null) {
            throw new ValueError('size must be a number of bytes, or text such as 64M.');
        }
        if (!isset($this->options['queue_name'])) {
            $this->installation->claim($this->backend, $this->name);
        }
        // CrashListener needs one more delivery. The limit here ends a message whose very decoding kills workers.
        $attempts = $this->maxCrashes() + 2;
        $dsn = $this->backend->reveal();
        return new RsQueue((string) $name, $attempts, keep: 0.0, size: $size, allowedClasses: false, backend: $dsn);
    }
}
