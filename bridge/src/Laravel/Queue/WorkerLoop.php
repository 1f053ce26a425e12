<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Contracts\Foundation\Application;
use Illuminate\Queue\Events\Looping;
use Illuminate\Queue\Worker;
use Illuminate\Queue\WorkerOptions;
use ReflectionMethod;
use RsIpc\Laravel\HidesService;
use RsIpc\Laravel\Loose;
use RsJob;
use RsQueue;
use WeakMap;
use WeakReference;

/**
 * One run of `queue:work`. Its idle time is spent in a wait that a job ends, and so does any reason to take none.
 *
 * @internal
 */
final class WorkerLoop
{
    use HidesService;

    /** Seconds between looks at what sends no signal: queue:restart, queue:pause and maintenance mode. */
    private const LOOK_EVERY = 0.25;

    /** @var WeakReference<WorkerOptions> they last as long as the run */
    private readonly WeakReference $options;
    private readonly float $sleep;
    private readonly float $end;
    private readonly string $lastRestart;
    /** @var list<string> the queues that were not paused when this round began */
    private array $open = [];
    private bool $isRoundOver = false;

    /** @param list<string> $names */
    private function __construct(
        private Application $app,
        private Worker $worker,
        WorkerOptions $options,
        private readonly string $connection,
        private readonly array $names,
    ) {
        $this->hide('app');
        $this->hide('worker');
        $this->options = WeakReference::create($options);
        /** @var int|string|list<int> $backoff */
        $backoff = $options->backoff;
        // @mago-expect analysis:invalid-property-assignment-value (--backoff is text)
        $options->backoff = is_string($backoff) ? Loose::roundUpEach($backoff) : $backoff;
        $this->sleep = (float) $options->sleep;
        $this->end = $options->maxTime > 0 ? self::now() + (float) $options->maxTime : INF;
        $this->lastRestart = $this->lastRestart();
    }

    /** The run that raised this event, at the start of a round. The event names neither worker nor options. */
    public static function calling(Application $app, Looping $event): ?self
    {
        /** @var WeakMap<WorkerOptions, self> $loops */
        static $loops = new WeakMap();
        foreach (debug_backtrace() as $frame) {
            [$worker, $options] = [$frame['object'] ?? null, $frame['args'][0] ?? null];
            if ($worker instanceof Worker && $options instanceof WorkerOptions) {
                $names = explode(',', $event->queue);
                $loop = $loops[$options] ??= new self($app, $worker, $options, $event->connectionName, $names);
                // @mago-expect analysis:invalid-property-assignment-value (it may have a fraction)
                $options->sleep = $loop->sleep;
                $loop->open = $loop->unpaused();
                $loop->isRoundOver = false;
                return $loop;
            }
        }
        return null;
    }

    public function isRunning(): bool
    {
        return $this->options->get() !== null;
    }

    /** @return list<string> */
    public function openQueues(): array
    {
        return $this->open;
    }

    /** @param list<RsQueue> $queues */
    public function takeJob(array $queues, float $timeout = 0.0): ?RsJob
    {
        if ($this->isRoundOver || $this->isSignalled()) {
            return null;
        }
        $job = RsQueue::popAny($queues, $timeout);
        if ($job === null && $timeout === 0.0) {
            return null;
        }
        // Only a look after the pop can tell that the job did not follow a restart. Should it throw, the job goes back.
        $this->isRoundOver = true;
        try {
            $this->isRoundOver = $this->mustTakeNothing();
        } finally {
            if ($this->isRoundOver) {
                // This counts as no attempt.
                $job?->release();
            }
        }
        return $this->isRoundOver ? null : $job;
    }

    /**
     * Waits for $blockFor seconds, or else for as long as the worker would have slept.
     *
     * @param list<RsQueue> $queues
     */
    public function awaitJob(array $queues, ?float $blockFor): ?RsJob
    {
        $job = $this->takeJob($queues);
        $options = $this->options->get();
        if ($job !== null || $options === null) {
            return $job;
        }
        $end = min($this->end, self::now() + ($blockFor ?? ($options->stopWhenEmpty ? 0 : ($this->sleep ?: 1))));
        $restoreSignals = $this->stopOnSignals($queues[0]);
        try {
            while ($job === null && !$this->isRoundOver && !$this->isSignalled() && self::now() < $end) {
                $job = $this->takeJob($queues, max(0.0, min(self::LOOK_EVERY, $end - self::now())));
            }
        } finally {
            $restoreSignals();
        }
        // This wait stands in for the worker's own sleep, which no job would end.
        $options->sleep = 0;
        return $job;
    }

    private function mustTakeNothing(): bool
    {
        return $this->isSignalled()
            || $this->lastRestart() !== $this->lastRestart
            || ($this->options->get()?->force !== true && $this->app->isDownForMaintenance())
            || $this->unpaused() !== $this->open;
    }

    private function isSignalled(): bool
    {
        return $this->worker->shouldQuit || $this->worker->paused;
    }

    /**
     * The worker's handlers only set flags, which a wait cannot see.
     *
     * @return callable(): void puts them back
     */
    private function stopOnSignals(RsQueue $queue): callable
    {
        $handlers = [];
        foreach (extension_loaded('pcntl') ? [SIGTERM, SIGINT, SIGQUIT, SIGUSR2] : [] as $signal) {
            /** @var callable|int $handler */
            $handler = pcntl_signal_get_handler($signal);
            if (is_callable($handler)) {
                $handlers[$signal] = $handler;
                pcntl_signal($signal, static function (int $signal, mixed $details) use ($handler, $queue): void {
                    $handler($signal, $details);
                    $queue->stop();
                });
            }
        }
        return static function () use ($handlers): void {
            /** @var array<int, callable> $handlers */
            foreach ($handlers as $signal => $handler) {
                pcntl_signal($signal, $handler);
            }
        };
    }

    private function lastRestart(): string
    {
        return (string) (new ReflectionMethod($this->worker, 'getTimestampOfLastQueueRestart'))->invoke($this->worker);
    }

    /** @return list<string> */
    private function unpaused(): array
    {
        $manager = $this->worker->getManager();
        if (method_exists($this->worker, 'getPausedQueues')) {
            $ask = new ReflectionMethod($this->worker, 'getPausedQueues');
            /** @var list<string> $paused */
            $paused = $ask->invoke($this->worker, $this->connection, $this->names);
            return array_values(array_diff($this->names, $paused));
        }
        $isOpen = fn (string $name): bool
            => !method_exists($manager, 'isPaused') || !$manager->isPaused($this->connection, $name);
        return array_values(array_filter($this->names, $isOpen));
    }

    private static function now(): float
    {
        return (float) hrtime(true) / 1e9;
    }
}
