--TEST--
The transcode example runs on each broker with only its DSN changed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$clip = tempFolder() . '/clip.avi';
runCommand(['ffmpeg', '-f', 'lavfi', '-i', 'testsrc2=64x36:d=1', $clip]);

onEachBackend('broker lookup', function (string $dsn) use ($clip) {
    $run = [PHP_BINARY, __DIR__ . '/../../examples/transcode/run.php'];
    $example = new RsIpc\Tests\Child($run, ['TRANSCODE_QUEUES' => $dsn], endSignal: SIGTERM);
    $url = preg_match('/^Open (http:\S+)/', $line = $example->line(), $match) ? $match[1] : fail($line);
    foreach ([$clip, __FILE__] as $file) {
        runCommand(['curl', '--fail', '--silent', '--noproxy', '*', '--form', "video=@$file", "$url/videos"]);
    }
    $states = fn () => array_column(json_decode(file_get_contents("$url/videos"), true), 'state');
    eventually(fn () => $states() === ['failed', 'done'], 'both videos to end');
    assertSame(1, count((new RsQueue('transcode', backend: $dsn))->failed()));
    assertSame(0, $example->signal(SIGINT)->wait());
});
echo "ok\n";
?>
--EXPECT--
ok
