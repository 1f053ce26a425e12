<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Closure;
use Illuminate\Container\Container;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Queue\Job as JobContract;
use Illuminate\Queue\Jobs\Job as BaseJob;
use RsIpc\Laravel\Loose;
use RsIpc\Laravel\Services;
use RsJob;
use RsLockLostException;

final class Job extends BaseJob implements JobContract
{
    private readonly string $body;

    /** @internal */
    public function __construct(Container $container, private readonly RsJob $job, string $connection, string $queue)
    {
        $this->container = $container;
        $this->connectionName = $connection;
        $this->queue = $queue;
        $this->body = (string) $job->payload();
    }

    public function getJobId(): string
    {
        return $this->job->id();
    }

    public function getRawBody(): string
    {
        return $this->body;
    }

    public function attempts(): int
    {
        return $this->job->attempts();
    }

    public function delete(): void
    {
        $isFirstAnswer = !$this->isDeletedOrReleased();
        parent::delete();
        if ($isFirstAnswer) {
            $this->answer(fn () => $this->job->ack());
        }
    }

    public function release(mixed $delay = 0): void
    {
        $seconds = max(0, $this->secondsUntil(Loose::delay($delay)));
        $isFirstAnswer = !$this->isDeletedOrReleased();
        parent::release($seconds);
        if ($isFirstAnswer) {
            $this->answer(fn () => $this->job->retry($seconds));
        }
    }

    /** Losing the job, to queue:clear or a lapsed lease, is worth a report, but is no failure of the job's own. */
    private function answer(Closure $answer): void
    {
        try {
            $answer();
        } catch (RsLockLostException $lost) {
            Services::get($this->container, ExceptionHandler::class)->report($lost);
        }
    }
}
