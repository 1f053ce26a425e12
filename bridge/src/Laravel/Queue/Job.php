<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Closure;
use Illuminate\Container\Container;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Queue\Job as JobContract;
use Illuminate\Queue\Jobs\Job as BaseJob;
use RsIpc\Laravel\HidesService;
use RsIpc\Laravel\Loose;
use RsIpc\Laravel\Services;
use RsJob;
use RsLockLostException;
use Throwable;
use UnexpectedValueException;

final class Job extends BaseJob implements JobContract
{
    use HidesService;

    /** Seconds until a job whose failure could not be recorded is delivered again. */
    private const RECORD_AGAIN = 5.0;

    private readonly string $body;
    private bool $isFailing = false;
    private ?Throwable $handlerError = null;

    /** @internal */
    public function __construct(Container $container, private readonly RsJob $job, string $connection, string $queue)
    {
        $this->container = $container;
        $this->hide('container');
        $this->connectionName = $connection;
        $this->queue = $queue;
        $this->body = self::bodyOf($job);
        ReservedJobs::keep($job, $this);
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

    /**
     * Rounded up, since the worker would cut the fractions off.
     *
     * @mago-expect analysis:invalid-return-statement (the payload has a list with commas)
     */
    public function backoff(): mixed
    {
        /** @var int|string|null $backoff */
        $backoff = parent::backoff();
        return is_string($backoff) ? Loose::roundUpEach($backoff) : $backoff;
    }

    /**
     * Laravel deletes a job and then records its failure, so a kill in between would lose it. Here it goes last.
     *
     * @param Throwable|null $e
     */
    public function fail(mixed $e = null): void
    {
        if ($this->isDeletedOrReleased()) {
            parent::fail($e);
            return;
        }
        $failures = new FailedJobs($this->container);
        // An earlier worker got as far as the record, which cannot be made twice.
        if ($this->attempts() > 1 && $failures->has($this->uuid())) {
            $this->markAsFailed();
            $this->delete();
            return;
        }
        $this->isFailing = true;
        try {
            parent::fail($e);
        } catch (Throwable $error) {
            if ($error === $this->handlerError || $failures->has($this->uuid())) {
                $this->acknowledgeFailure($failures);
            } else {
                parent::delete();
                $this->answer(fn () => $this->job->retry(self::RECORD_AGAIN));
            }
            throw $error;
        }
        $this->acknowledgeFailure($failures);
    }

    public function delete(): void
    {
        $isFirstAnswer = !$this->isDeletedOrReleased();
        parent::delete();
        if ($isFirstAnswer && !$this->isFailing) {
            $this->answer(fn () => $this->job->ack());
        }
    }

    public function release(mixed $delay = 0): void
    {
        $seconds = Loose::secondsUntil($delay);
        $isFirstAnswer = !$this->isDeletedOrReleased();
        parent::release((int) ceil($seconds));
        if ($isFirstAnswer) {
            $this->answer(fn () => $this->job->retry($seconds));
        }
    }

    /**
     * The failure is recorded whatever the job's own failed() throws.
     *
     * @param Throwable|null $e
     */
    protected function failed(mixed $e): void
    {
        try {
            parent::failed($e);
        } catch (Throwable $error) {
            throw $this->handlerError = $error;
        }
    }

    /** What is no string is failed at once, since Laravel cannot count its attempts. */
    private static function bodyOf(RsJob $job): string
    {
        /** @var mixed $body */
        $body = $job->payload();
        if (is_string($body)) {
            return $body;
        }
        $reason = 'The payload is not the JSON text of a Laravel job. Other producers need payload=raw in the DSN.';
        $job->fail($reason);
        throw new UnexpectedValueException("The job {$job->id()} has failed. $reason");
    }

    private function acknowledgeFailure(FailedJobs $failures): void
    {
        // If the commit never comes, the job returns as soon as Laravel has dropped it.
        ReservedJobs::forget($this->job);
        $failures->onceCommitted(fn () => $this->answer(fn () => $this->job->ack()));
    }

    /** Losing the job, to queue:clear or a lapsed lease, is worth a report, but is no failure of the job's own. */
    private function answer(Closure $answer): void
    {
        ReservedJobs::forget($this->job);
        try {
            $answer();
        } catch (RsLockLostException $lost) {
            Services::get($this->container, ExceptionHandler::class)->report($lost);
        }
    }
}
