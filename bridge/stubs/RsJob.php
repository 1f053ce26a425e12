<?php

/**
 * One delivery of a job, from RsQueue. It returns to its queue when this object ends unanswered.
 * From progress() on, the methods throw RsLockLostException when the job is no longer this worker's.
 * Until then they wait through an outage of the back end.
 */
final class RsJob
{
    public function id(): string
    {
    }

    /** The name of its queue. */
    public function queue(): string
    {
    }

    /** A new copy at each call. If it cannot be decoded, this fails the job for good and throws the cause. */
    public function payload(): mixed
    {
    }

    /** 1 on the first delivery. */
    public function attempts(): int
    {
    }

    /**
     * Also restarts the ttl.
     *
     * @param float $fraction from 0 to 1
     * @param ?string $message at most 65,536 bytes
     * @throws RsLockLostException
     */
    public function progress(float $fraction, ?string $message = null): void
    {
    }

    /** @throws RsLockLostException */
    public function ack(mixed $result = null): void
    {
    }

    /**
     * Puts the job at the end of the queue after $delay, or fails it if this was its last attempt.
     *
     * @param ?string $reason the job's error from now on, at most 65,536 bytes
     * @throws RsLockLostException
     */
    public function retry(float $delay = 0.0, ?string $reason = null): void
    {
    }

    /**
     * As retry(), but this delivery does not count as an attempt.
     *
     * @throws RsLockLostException
     */
    public function release(float $delay = 0.0): void
    {
    }

    /**
     * @param string $reason at most 65,536 bytes
     * @throws RsLockLostException
     */
    public function fail(string $reason): void
    {
    }
}
