<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

/**
 * @internal Shows a worker's activity to its manager, also after the worker's death.
 *
 * It is a socket with one datagram in it, at which the manager peeks. So nothing piles up, and the manager needs no
 * stream_select(), which fails from descriptor 1,024 on.
 */
final class Mailbox
{
    /** Above the longest job id. */
    private const LARGEST = 8192;

    /** @var resource */
    private readonly mixed $reader;
    /** @var resource */
    private readonly mixed $writer;

    public function __construct(Activity $first)
    {
        [$this->reader, $this->writer] = Fork::socketPair(STREAM_SOCK_DGRAM);
        stream_set_blocking($this->reader, false);
        stream_socket_sendto($this->writer, serialize($first));
    }

    /** Removing the old datagram commits. A worker that dies before it shows its earlier activity. */
    public function post(Activity $activity): void
    {
        stream_socket_sendto($this->writer, serialize($activity));
        stream_socket_recvfrom($this->reader, 1, 0);
    }

    public function read(): Activity
    {
        $datagram = (string) stream_socket_recvfrom($this->reader, self::LARGEST, STREAM_PEEK);
        /** @var Activity */
        return unserialize($datagram, ['allowed_classes' => [Activity::class]]);
    }

    /** For the manager, once it has forked. */
    public function closeWriter(): void
    {
        fclose($this->writer);
    }

    public function closeReader(): void
    {
        fclose($this->reader);
    }
}
