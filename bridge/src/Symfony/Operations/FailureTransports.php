<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Operations;

use Psr\Container\ContainerInterface;
use RsIpc\Operations\Existing;
use RsIpc\Operations\FailedJobStore;
use RsIpc\Operations\Jobs;
use RsIpc\Support\Dsn;
use RsQueue;
use RuntimeException;
use Symfony\Component\Messenger\Transport\Receiver\MessageCountAwareInterface;

/**
 * Messenger moves a message that has failed to a failure transport. It counts as failed there, since the transport
 * that it came from can be told only by decoding it.
 *
 * @internal
 */
final class FailureTransports implements FailedJobStore
{
    /**
     * @param array<array-key, string> $own the queue of each that is in this namespace, by its name
     * @param list<string> $foreign those that are not on rsipc
     * @param ContainerInterface $receivers has the latter
     */
    public function __construct(
        private readonly Dsn $dsn,
        private readonly array $own,
        private readonly array $foreign,
        private readonly ContainerInterface $receivers,
    ) {
    }

    public function counts(): array
    {
        $counts = [];
        foreach ($this->own as $queue) {
            $counts[$queue] = $this->open($queue)->counts()['ready'];
        }
        foreach ($this->foreign as $name) {
            /** @var object $receiver */
            $receiver = $this->receivers->get($name);
            $counts[$name] = $receiver instanceof MessageCountAwareInterface ? $receiver->getMessageCount() : 0;
        }
        return $counts;
    }

    public function isKeptIn(string $queue): bool
    {
        return in_array($queue, $this->own, true);
    }

    public function page(string $queue, int $limit, ?string $after): array
    {
        $this->refuseIfForeign($queue, 'show');
        $jobs = $this->isKeptIn($queue) ? $this->open($queue)->jobs('ready', $limit, $after) : [];
        $failures = [];
        foreach ($jobs as $job) {
            $failure = Jobs::failure($job['id'], $job['cursor'], $job['payload'], self::errorIn($job['payload']));
            $failure['pushedAt'] = $job['pushedAt'];
            $failures[] = $failure;
        }
        return $failures;
    }

    public function requeue(string $queue, string $id): bool
    {
        return $this->isKeptIn($queue) || in_array($queue, $this->foreign, true)
            ? throw self::needsMessenger($queue, 'retry')
            : false;
    }

    /** In this namespace, the queue itself has done that. */
    public function forget(string $queue, string $id): bool
    {
        $this->refuseIfForeign($queue, 'remove');
        return false;
    }

    /** The last ErrorDetailsStamp's message, read from the text of Messenger's default serializer. */
    private static function errorIn(mixed $payload): ?string
    {
        $text = is_string($payload) ? stripslashes($payload) : '';
        $match = [];
        $last = (int) strrpos($text, "\0exceptionMessage\";s:");
        return preg_match('/\G\0exceptionMessage";s:(\d+):"/', $text, $match, offset: $last)
            ? substr($text, $last + strlen($match[0]), (int) $match[1])
            : null;
    }

    private function refuseIfForeign(string $queue, string $command): void
    {
        if (in_array($queue, $this->foreign, true)) {
            throw self::needsMessenger($queue, $command);
        }
    }

    private static function needsMessenger(string $queue, string $command): RuntimeException
    {
        return new RuntimeException(
            "\"$queue\" is a failure transport, whose messages Messenger must decode for that. "
            . "Run: bin/console messenger:failed:$command",
        );
    }

    private function open(string $queue): RsQueue
    {
        return Existing::anyQueue($queue, $this->dsn->reveal());
    }
}
