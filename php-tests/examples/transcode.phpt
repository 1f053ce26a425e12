--TEST--
The transcode example in a browser: progress, a reload, a killed worker, the result, and failures
--FILE--
<?php

use RsIpc\Tests\Browser;
use RsIpc\Tests\Child;

require __DIR__ . '/../support/bootstrap.php';

$folder = tempFolder();
// Harmless as text. As HTML or in a shell it would leave a mark.
$name = "-i <img src=x onerror=document.title='marked'> \$(touch marked) 'é' \"100%22\" a\\b & co.avi";
$sound = ['-f', 'lavfi', '-i', 'sine=d=3'];
runCommand(['ffmpeg', '-f', 'lavfi', '-i', 'testsrc2=320x180:d=3', ...$sound, "$folder/$name"]);
runCommand(['ffmpeg', ...$sound, "$folder/song.m4a"]);
runCommand(['ffmpeg', ...$sound, "$folder/song.mp3"]);
runCommand(['ffmpeg', '-f', 'lavfi', '-i', 'testsrc2', '-frames:v', '1', "$folder/photo.jpg"]);
runCommand(['ffmpeg', '-f', 'lavfi', '-i', 'testsrc2=64x36:d=1', "$folder/cut.mp4"]);
ftruncate(fopen("$folder/cut.mp4", 'r+'), 500);
touch("$folder/empty.mp4");
file_put_contents("$folder/notes.mp4", str_repeat("Not a video.\n", 100));

// The real ffmpeg, at the clip's own speed, whose reports halt part of the way through for as long as `hold` exists.
mkdir("$folder/bin");
touch("$folder/hold");
file_put_contents("$folder/bin/ffmpeg", sprintf(<<<'SH'
    #!/bin/bash
    set -o pipefail
    echo $PPID >%2$s/worker
    %1$s -re "$@" | while read -r line; do
        echo "$line"
        while [[ $line =~ ^out_time_us=[1-9][0-9]{5} && -e %2$s/hold ]]; do sleep 0.05; done
    done
    SH, exec('command -v ffmpeg'), $folder));
chmod("$folder/bin/ffmpeg", 0755);

mkdir("$folder/tmp");
chdir($folder);
$example = new Child(
    [PHP_BINARY, __DIR__ . '/../../examples/transcode/run.php'],
    ['PATH' => "$folder/bin:" . getenv('PATH'), 'TMPDIR' => "$folder/tmp"],
    endSignal: SIGTERM,
);
$url = preg_match('/^Open (http:\S+)/', $line = $example->line(), $match) ? $match[1] : fail($line);
$namespace = '/dev/shm/' . filesIn("$folder/tmp")[0];

$browser = new Browser();
$browser->visit($url);
$upload = function (string $file) use ($browser, $folder) {
    eventually(fn () => $browser->evaluate("!document.querySelector('#files').disabled"), 'the last upload');
    $browser->chooseFile('#files', "$folder/$file");
};
$awaitCard = fn (string $name, string $state, float $progress = 0.0) => eventually(fn () => $browser->evaluate(sprintf(
    <<<'JS'
        [...document.querySelectorAll('li')].map((card) => ({
            name: card.querySelector('h2').textContent,
            state: card.dataset.state,
            text: card.innerText,
            progress: card.querySelector('progress').value,
            hasBar: card.querySelector('progress').checkVisibility(),
        })).find((card) => card.name === %s && card.state === '%s' && card.progress >= %F)
        JS,
    json_encode($name),
    $state,
    $progress,
)), "$name to be $state");
// RSIPC_TEST_SCREENSHOTS=folder keeps pictures of the page.
$photograph = function (string $name) use ($browser) {
    foreach (getenv('RSIPC_TEST_SCREENSHOTS') ? [900, 380] : [] as $width) {
        $browser->screenshot(getenv('RSIPC_TEST_SCREENSHOTS') . "/$name-$width.png", $width, 1100);
    }
};

$upload($name);
$before = $awaitCard($name, 'transcoding', 0.03);
assertTrue($before['hasBar']);
assertBetween(0.03, 0.99, $before['progress'], 'progress');
$browser->reload();
assertSame($before, $awaitCard($name, 'transcoding'), 'the card after a reload');

$reasons = [
    'notes.mp4' => 'This file is not a video',
    'song.m4a' => 'This file has sound, but no video.',
    'song.mp3' => 'This file has sound, but no video.',
    'photo.jpg' => 'This file is a picture, not a video.',
    'empty.mp4' => 'This file is empty.',
    'cut.mp4' => 'This video is damaged or incomplete',
];
foreach ($reasons as $file => $reason) {
    $upload($file);
    assertContains($reason, $awaitCard($file, 'failed')['text']);
}
$photograph('working');

$worker = (int) file_get_contents("$folder/worker");
killProcess($worker);
assertContains("worker $worker died of signal 9 during job", $example->line());
unlink("$folder/hold");
assertFalse($awaitCard($name, 'done')['hasBar']);

$video = eventually(fn () => $browser->evaluate(<<<'JS'
    [...document.querySelectorAll('video')].filter((video) => video.readyState >= 2)
        .map((video) => [video.videoHeight, Math.round(video.duration), video.checkVisibility(), video.src])[0]
    JS), 'the video to load');
assertSame([180, 3, true], array_slice($video, 0, 3));
$photograph('done');

copy($video[3], "$folder/result.mp4");
$facts = runCommand(['ffprobe', '-v', 'error', '-show_format', '-of', 'json', "$folder/result.mp4"]);
assertSame($name, json_decode($facts, true)['format']['tags']['title']);
assertSame(0, $browser->evaluate("document.querySelectorAll('img').length"));
assertFalse(file_exists("$folder/marked"));
assertSame(404, $browser->evaluate("fetch('videos/0123456789abcdef.mp4').then((answer) => answer.status)"));
assertSame(400, $browser->evaluate("fetch('videos', { method: 'POST' }).then((answer) => answer.status)"));

assertSame('', $example->signal(SIGINT)->output());
assertSame(0, $example->wait());
assertSame([[], false], [filesIn("$folder/tmp"), file_exists($namespace)], 'what is left behind');
echo "ok\n";
?>
--EXPECT--
ok
