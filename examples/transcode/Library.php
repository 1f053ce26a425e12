<?php

declare(strict_types=1);

namespace RsIpc\Examples\Transcode;

use RsQueue;
use RsSharedTable;
use RuntimeException;

/**
 * What the web server and the workers share. A video's id is also the id of its job on each queue.
 *
 * @psalm-type Video = array{name: string, addedAt: float, isDone: bool}
 */
final class Library
{
    public readonly RsQueue $toTranscode;
    public readonly RsQueue $toPublish;

    private readonly RsSharedTable $videos;
    private readonly string $folder;

    public function __construct()
    {
        $queues = getenv('TRANSCODE_QUEUES') ?: null;
        $this->toTranscode = new RsQueue('transcode', backend: $queues);
        $this->toPublish = new RsQueue('publish', backend: $queues);
        $this->videos = new RsSharedTable('videos', size: 1 << 20);
        $this->folder = getenv('TRANSCODE_FOLDER') ?: throw new RuntimeException('TRANSCODE_FOLDER is not set');
    }

    /** Files are named by id. The name that the user gave is only ever data. */
    public function add(string $uploadedFile, string $name): string
    {
        $id = bin2hex(random_bytes(8));
        if (!move_uploaded_file($uploadedFile, $this->original($id))) {
            throw new RuntimeException('The upload could not be stored.');
        }
        $this->videos->set($id, ['name' => $name, 'addedAt' => microtime(true), 'isDone' => false]);
        return $this->toTranscode->push(['name' => $name], id: $id);
    }

    /** Safe to repeat, as a job's work must be. */
    public function markDone(string $id): void
    {
        $this->videos->update($id, static fn (array $video): array => ['isDone' => true] + $video);
        if (is_file($this->original($id))) {
            unlink($this->original($id));
        }
    }

    public function isDone(string $id): bool
    {
        /** @var ?Video $video */
        $video = $this->videos->get($id);
        return $video['isDone'] ?? false;
    }

    /** @return list<array{id: string, name: string, state: string, progress: float, error: ?string}> newest first */
    public function overview(): array
    {
        /** @var array<string, Video> $videos */
        $videos = iterator_to_array($this->videos);
        uasort($videos, static fn (array $a, array $b): int => $b['addedAt'] <=> $a['addedAt']);

        $overview = [];
        foreach ($videos as $id => $video) {
            // An array turns an id of digits alone into an integer.
            $id = strval($id);
            $publishing = $this->toPublish->status($id);
            $job = $publishing ?? $this->toTranscode->status($id);
            $state = match (true) {
                $video['isDone'] => 'done',
                ($job['state'] ?? null) === 'failed' => 'failed',
                $publishing !== null => 'publishing',
                in_array($job['state'] ?? null, ['running', 'done'], true) => 'transcoding',
                default => 'waiting',
            };
            $overview[] = [
                'id' => $id,
                'name' => $video['name'],
                'state' => $state,
                'progress' => $video['isDone'] || $publishing !== null ? 1.0 : $job['progress'] ?? 0.0,
                'error' => $state === 'failed' ? $job['error'] ?? null : null,
            ];
        }
        return $overview;
    }

    public function original(string $id): string
    {
        return "$this->folder/$id.upload";
    }

    public function result(string $id): string
    {
        return "$this->folder/$id.mp4";
    }
}
