<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Messenger;

use Generator;
use RsQueue;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Exception\TransportException;
use Symfony\Component\Messenger\Stamp\TransportMessageIdStamp;
use Symfony\Component\Messenger\Transport\Receiver\ListableReceiverInterface;

/**
 * The transport on a back end that can list its jobs, for messenger:failed:show and its kin.
 *
 * @internal
 */
final class ListableTransport extends Transport implements ListableReceiverInterface
{
    private const PAGE = 100;

    /** @return Generator<int, Envelope> */
    public function all(?int $limit = null): iterable
    {
        foreach ($this->payloads('ready', $limit ?? PHP_INT_MAX) as $id => $payload) {
            yield $this->decode($id, $payload);
        }
    }

    public function find(mixed $id): ?Envelope
    {
        $id = is_scalar($id) ? (string) $id : '';
        $state = $id === '' || strlen($id) > 255 ? null : $this->stateOf($id);
        // A delayed job may fall due meanwhile.
        $states = ['delayed' => ['delayed', 'ready'], 'ready' => ['ready'], 'failed' => ['failed']][$state ?? ''] ?? [];
        foreach ($states as $state) {
            foreach ($this->payloads($state, PHP_INT_MAX) as $listed => $payload) {
                if ($listed === $id) {
                    return $this->decode($id, $payload);
                }
            }
        }
        return null;
    }

    protected function removeListed(Envelope $envelope): void
    {
        $stamp = $envelope->last(TransportMessageIdStamp::class);
        if (!$stamp instanceof TransportMessageIdStamp) {
            parent::removeListed($envelope);
            return;
        }
        $id = (string) $stamp->getId();
        $wasRemoved = $this->connection->attempt(static fn (RsQueue $queue): bool => $queue->forget($id));
        if (!$wasRemoved && $this->stateOf($id) === 'running') {
            throw new TransportException("The message $id was not removed, because a worker has taken it.");
        }
    }

    private function stateOf(string $id): ?string
    {
        return $this->connection->attempt(static fn (RsQueue $queue): ?string => $queue->status($id)['state'] ?? null);
    }

    /**
     * @param 'delayed'|'ready'|'failed' $state
     * @return Generator<string, mixed> by id
     */
    private function payloads(string $state, int $limit): Generator
    {
        $after = null;
        while ($limit > 0) {
            $size = min($limit, self::PAGE);
            $page = $this->connection->attempt(static fn (RsQueue $queue) => $queue->jobs($state, $size, $after));
            if ($page === []) {
                return;
            }
            foreach ($page as $job) {
                $after = $job['cursor'];
                $limit--;
                yield $job['id'] => $job['payload'];
            }
        }
    }
}
