<?php

/*
 * The worker pools: `work.php transcode` and `work.php publish`.
 */

declare(strict_types=1);

namespace RsIpc\Examples\Transcode;

use RsIpc\WorkerPool;
use RsJob;
use UnexpectedValueException;

require __DIR__ . '/../../bridge/autoload.php';
require __DIR__ . '/Ffmpeg.php';
require __DIR__ . '/Library.php';

$library = new Library();

$transcode = static function (RsJob $job) use ($library): void {
    $id = $job->id();
    // An earlier worker may have died between its last two steps: the push below, and the acknowledgement.
    if ($library->toPublish->status($id) !== null) {
        return;
    }
    /** @var array{name: string} $video */
    $video = $job->payload();
    try {
        Ffmpeg::transcode($library->original($id), $library->result($id), $video['name'], $job->progress(...));
        $library->toPublish->push(null, id: $id);
    } catch (UnexpectedValueException $refusal) {
        $job->fail($refusal->getMessage());
    }
};
$publish = static fn (RsJob $job) => $library->markDone($job->id());

// A real service would give a long job time to finish. Here the files go at Ctrl-C anyway.
$pool = match ($argv[1] ?? null) {
    'transcode' => new WorkerPool($library->toTranscode, $transcode, workers: 2, timeLimit: 3600, grace: 1),
    'publish' => new WorkerPool($library->toPublish, $publish, grace: 1),
    default => exit("usage: work.php transcode|publish\n"),
};
$pool->run();
