<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Messenger;

use RsJob;
use RsQueue;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Exception\LogicException;
use Symfony\Component\Messenger\Exception\MessageDecodingFailedException;
use Symfony\Component\Messenger\Stamp\DelayStamp;
use Symfony\Component\Messenger\Stamp\TransportMessageIdStamp;
use Symfony\Component\Messenger\Transport\Receiver\MessageCountAwareInterface;
use Symfony\Component\Messenger\Transport\Serialization\SerializerInterface;
use Symfony\Component\Messenger\Transport\TransportInterface;

/**
 * A Messenger transport that asks no more of a queue than any broker can do.
 * A job's payload is the encoded body, or an array of body and headers where the serializer gives headers.
 *
 * @internal
 */
class Transport implements TransportInterface, MessageCountAwareInterface
{
    public function __construct(
        protected readonly Connection $connection,
        private readonly SerializerInterface $serializer,
        private readonly WorkerState $worker,
    ) {
    }

    public function send(Envelope $envelope): Envelope
    {
        $envelope = $envelope->withoutAll(TransportMessageIdStamp::class);
        $encoded = $this->serializer->encode($envelope);
        $payload = ($encoded['headers'] ?? []) === [] ? $encoded['body'] ?? '' : $encoded;
        $stamp = $envelope->last(DelayStamp::class);
        // DelayStamp::delayUntil() goes negative for a time that has passed.
        $delay = $stamp instanceof DelayStamp ? max(0, $stamp->getDelay()) / 1000 : 0;
        $id = $this->connection->attempt(static fn (RsQueue $queue): string => $queue->push($payload, $delay));
        return $envelope->with(new TransportMessageIdStamp($id));
    }

    /** @return list<Envelope> */
    public function get(): iterable
    {
        $timeout = $this->worker->timeoutFor($this->connection->name);
        $job = $this->connection->attempt(static fn (RsQueue $queue): ?RsJob => $queue->pop($timeout));
        if ($job === null) {
            return [];
        }
        try {
            $envelope = $this->decode($job->id(), $this->connection->attempt(static fn (): mixed => $job->payload()));
        } catch (MessageDecodingFailedException $failure) {
            // Symfony's own transports drop it. Here `rsipc requeue` can bring it back once its class is deployed.
            $this->connection->attempt(static fn () => $job->fail(substr($failure->getMessage(), 0, 4096)));
            throw $failure;
        }
        $this->worker->keep($job);
        return [$envelope->with(new JobStamp($job, $this->connection->maxCrashes()))];
    }

    public function ack(Envelope $envelope): void
    {
        $stamp = $envelope->last(JobStamp::class);
        if (!$stamp instanceof JobStamp) {
            $this->removeListed($envelope);
        } elseif ($this->worker->forget($stamp->job)) {
            $this->connection->attempt(static fn () => $stamp->job->ack());
        }
    }

    /** Symfony has sent a copy by now, for a retry or to the failure transport, so this one is done with. */
    public function reject(Envelope $envelope): void
    {
        $this->ack($envelope);
    }

    public function getMessageCount(): int
    {
        return $this->connection->attempt(static fn (RsQueue $queue): int => $queue->counts()['ready']);
    }

    protected function removeListed(Envelope $envelope): void
    {
        throw new LogicException("The transport {$this->connection->name} did not deliver this message.");
    }

    protected function decode(string $id, mixed $payload): Envelope
    {
        $encoded = is_array($payload) ? $payload : ['body' => $payload];
        if (!is_string($encoded['body'] ?? null)) {
            throw new MessageDecodingFailedException("The job $id is not a Messenger message: it has no body.");
        }
        return $this->serializer->decode($encoded + ['headers' => []])->with(new TransportMessageIdStamp($id));
    }
}
