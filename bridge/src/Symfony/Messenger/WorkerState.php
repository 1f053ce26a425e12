<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Messenger;

use RsJob;
use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\Messenger\Event\WorkerStartedEvent;
use Symfony\Component\Messenger\Event\WorkerStoppedEvent;

/**
 * The jobs that this process has not answered yet, and the transports that it consumes.
 *
 * @internal
 */
final class WorkerState implements EventSubscriberInterface
{
    /** The worker's default --sleep, from which it deducts this wait. */
    private const WAIT = 1.0;

    /** @var array<int, RsJob> a job stays this worker's even if its envelope is dropped */
    private array $jobs = [];
    /** @var array<array-key, mixed> */
    private array $transports = [];

    /** @return array<string, string> */
    public static function getSubscribedEvents(): array
    {
        return [WorkerStartedEvent::class => 'onStarted', WorkerStoppedEvent::class => 'onStopped'];
    }

    public function onStarted(WorkerStartedEvent $event): void
    {
        $this->transports = $event->getWorker()->getMetadata()->getTransportNames();
    }

    public function onStopped(): void
    {
        $this->transports = [];
    }

    /** How long a transport may wait for a job: not at all while that would hold up another, or a batch. */
    public function timeoutFor(string $transport): float
    {
        return $this->transports === [$transport] && $this->jobs === [] ? self::WAIT : 0.0;
    }

    public function keep(RsJob $job): void
    {
        $this->jobs[spl_object_id($job)] = $job;
    }

    /** False when the job has been answered already. */
    public function forget(RsJob $job): bool
    {
        $wasKept = isset($this->jobs[spl_object_id($job)]);
        unset($this->jobs[spl_object_id($job)]);
        return $wasKept;
    }
}
