<?php

/*
 * GET /videos lists the videos, POST /videos adds one, GET /videos/ID.mp4 gives a result. The rest is in public/.
 */

declare(strict_types=1);

namespace RsIpc\Examples\Transcode;

require __DIR__ . '/Library.php';

$answer = static function (int $status, array $body): never {
    http_response_code($status);
    header('Content-Type: application/json');
    header('Cache-Control: no-store');
    exit(json_encode($body, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR));
};

$path = (string) parse_url($_SERVER['REQUEST_URI'] ?? '/', PHP_URL_PATH);
if (!str_starts_with($path, '/videos')) {
    return false;
}
$library = new Library();

if ($path === '/videos' && ($_SERVER['REQUEST_METHOD'] ?? '') === 'POST') {
    /** @var ?array{error: int|list<int>, tmp_name: string, name: string} $upload */
    $upload = $_FILES['video'] ?? null;
    if ($upload === null || $upload['error'] !== UPLOAD_ERR_OK) {
        $answer(400, ['error' => 'Send one whole video of at most ' . (string) ini_get('upload_max_filesize') . 'B.']);
    }
    // A form escapes the quotes in a file's name, and PHP cuts it at a backslash, so the page sends the name apart.
    $name = $_GET['name'] ?? str_replace('%22', '"', $upload['name']);
    if (!is_string($name) || str_contains($name, "\0")) {
        $answer(400, ['error' => 'That is not the name of a file.']);
    }
    $answer(201, ['id' => $library->add($upload['tmp_name'], $name)]);
}
if ($path === '/videos') {
    $answer(200, $library->overview());
}

$id = basename($path, '.mp4');
if (strlen($id) !== 16 || !$library->isDone($id)) {
    $answer(404, ['error' => 'There is no such video.']);
}

$file = $library->result($id);
$size = (int) filesize($file);
header('Content-Type: video/mp4');
header('Accept-Ranges: bytes');

$range = [];
preg_match('/^bytes=(\d+)-(\d*)$/', $_SERVER['HTTP_RANGE'] ?? '', $range);
$first = (int) ($range[1] ?? $size);
// PHP's own server answers one request at a time, and a player that has enough stops reading: give it small pieces.
$last = (int) min($size - 1, $first + 262_143, ($range[2] ?? '') === '' ? $size : (int) $range[2]);
if ($first <= $last) {
    http_response_code(206);
    header("Content-Range: bytes $first-$last/$size");
    header('Content-Length: ' . ($last - $first + 1));
    echo (string) file_get_contents($file, offset: $first, length: $last - $first + 1);
} else {
    header("Content-Length: $size");
    readfile($file);
}
