<?php

declare(strict_types=1);

namespace RsIpc\Examples\Transcode;

use Generator;
use RuntimeException;
use UnexpectedValueException;

/** Runs ffmpeg with lists of arguments and no shell, so that nothing in a name can become a command. */
final class Ffmpeg
{
    /** Not playlists and the like, with which an upload could make ffmpeg read other files. */
    private const INPUT = ['-format_whitelist', 'mov,matroska,avi,mpeg,mpegts,ogg,flv,asf,gif', '-i'];
    /** At most 720 lines, and the even sizes that H.264 needs. */
    private const SCALE = "scale=-2:'2*trunc(min(720,ih)/2)'";
    private const ONLY_SOUND = 'This file has sound, but no video.';

    /**
     * Makes an MP4 that browsers play.
     *
     * @param callable(float): mixed $onProgress
     * @throws UnexpectedValueException when ffmpeg refuses the file, so that trying again is of no use
     */
    public static function transcode(string $from, string $to, string $title, callable $onProgress): void
    {
        $duration = self::duration($from);
        $command = [
            'ffmpeg', '-v', 'error', '-nostdin', '-y', '-progress', 'pipe:1', '-stats_period', '0.2',
            ...self::INPUT, $from,
            '-vf', self::SCALE, '-c:v', 'libx264', '-preset', 'veryfast', '-pix_fmt', 'yuv420p', '-c:a', 'aac',
            '-metadata', "title=$title", '-movflags', '+faststart', $to,
        ];
        foreach (self::run($command, 'This video could not be converted. It may be damaged.') as $line) {
            if ($duration > 0 && str_starts_with($line, 'out_time_us=')) {
                $seconds = (int) substr($line, strlen('out_time_us=')) / 1e6;
                $onProgress(max(0.0, min(1.0, $seconds / $duration)));
            }
        }
    }

    /** In seconds. 0 where the file does not say. */
    private static function duration(string $file): float
    {
        if (filesize($file) === 0) {
            throw new UnexpectedValueException('This file is empty.');
        }
        $type = (string) mime_content_type($file);
        // ffmpeg would make a video of one frame from some pictures.
        if (str_starts_with($type, 'image/') && $type !== 'image/gif') {
            throw new UnexpectedValueException('This file is a picture, not a video.');
        }
        $refusal = match (explode('/', $type)[0]) {
            'audio' => self::ONLY_SOUND,
            'video' => 'This video is damaged or incomplete, or in a format that is not supported.',
            default => 'This file is not a video, or is in a format that is not supported.',
        };
        $command = [
            'ffprobe', '-v', 'error', '-select_streams', 'V', '-show_entries', 'stream=index:format=duration',
            '-of', 'default=noprint_wrappers=1', ...self::INPUT, $file,
        ];
        $facts = parse_ini_string(implode('', iterator_to_array(self::run($command, $refusal)))) ?: [];
        if (!isset($facts['index'])) {
            throw new UnexpectedValueException(self::ONLY_SOUND);
        }
        return floatval($facts['duration'] ?? 0);
    }

    /**
     * @param non-empty-list<string> $command
     * @param string $refusal what to tell the user if it fails: its own words are for programmers
     * @return Generator<int, string> the lines of its output
     */
    private static function run(array $command, string $refusal): Generator
    {
        // A file, since a second pipe could fill up while this reads the first.
        $errors = tmpfile() ?: throw new RuntimeException('cannot make a temporary file');
        $pipes = [];
        $process = proc_open($command, [['file', '/dev/null', 'r'], ['pipe', 'w'], $errors], $pipes);
        if ($process === false || !isset($pipes[1])) {
            throw new RuntimeException("cannot run $command[0]");
        }
        while (($line = fgets($pipes[1])) !== false) {
            yield $line;
        }
        $status = proc_close($process);
        if ($status === 0) {
            return;
        }

        rewind($errors);
        $reason = trim((string) stream_get_contents($errors));
        throw $reason === ''
            ? new RuntimeException("$command[0] ended with status $status")
            : new UnexpectedValueException($refusal, previous: new RuntimeException($reason));
    }
}
