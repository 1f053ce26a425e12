<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Messenger;

use Psr\Container\ContainerInterface;
use Symfony\Component\EventDispatcher\EventDispatcherInterface;
use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\Messenger\Event\WorkerMessageFailedEvent;
use Symfony\Component\Messenger\Event\WorkerMessageReceivedEvent;
use Symfony\Component\Messenger\Exception\UnrecoverableMessageHandlingException;
use Symfony\Component\Messenger\Stamp\SentToFailureTransportStamp;

/**
 * Symfony counts only exceptions, so a message that kills its workers would come back for ever. This fails it.
 *
 * @internal
 */
final class CrashListener implements EventSubscriberInterface
{
    public function __construct(
        private readonly WorkerState $worker,
        private readonly ?ContainerInterface $failureTransports,
    ) {
    }

    /** @return array<string, string> */
    public static function getSubscribedEvents(): array
    {
        return [WorkerMessageReceivedEvent::class => 'onReceived'];
    }

    public function onReceived(WorkerMessageReceivedEvent $event, string $_, EventDispatcherInterface $events): void
    {
        $envelope = $event->getEnvelope();
        $stamp = $envelope->last(JobStamp::class);
        if (!$stamp instanceof JobStamp || $stamp->job->attempts() <= $stamp->maxCrashes) {
            return;
        }
        $event->shouldHandle(false);
        $transport = $event->getReceiverName();
        $reason = "Its worker died while handling this message, $stamp->maxCrashes times (max_crashes).";
        $failure = new UnrecoverableMessageHandlingException($reason);
        $events->dispatch(new WorkerMessageFailedEvent($envelope, $transport, $failure));

        $this->worker->forget($stamp->job);
        if ($this->failureTransports?->has($transport) && !$envelope->last(SentToFailureTransportStamp::class)) {
            $stamp->job->ack();
        } else {
            $stamp->job->fail($reason);
        }
    }
}
