--TEST--
The manual's PHP examples run, its fragments parse, and its links lead somewhere
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$root = dirname(__DIR__, 2);
$programs = 0;
foreach (glob("$root/{,bench/,docs/,docs/formats/,php-tests/,examples/*/}*.md", GLOB_BRACE) as $page) {
    $text = file_get_contents($page);
    preg_match_all('/^```php\n(.*?)^```$/ms', $text, $blocks);
    foreach ($blocks[1] as $code) {
        // One that names its file is part of the tutorial, which has a test of its own.
        if (str_starts_with($code, "<?php\n")) {
            scoped(function () use ($code, $page) {
                file_put_contents($script = tempPath(), $code);
                $strict = ['-d', 'error_reporting=-1', '-d', 'display_errors=1', '-d', 'rsipc.backend=' . shmDsn()];
                $output = runCommand([PHP_BINARY, ...$strict, $script], tempFolder());
                assertSame(0, preg_match('/Warning|Notice|Deprecated/', $output), "complaints from $page: $output");
            });
            $programs++;
        } elseif (!str_starts_with($code, '--TEST--')) {
            // A piece of a configuration file ends in a comma.
            $code = str_ends_with($code, ",\n") ? "[$code];" : $code;
            PhpToken::tokenize(str_starts_with($code, '<?php') ? $code : "<?php $code", TOKEN_PARSE);
        }
    }

    $prose = preg_replace('/`[^`]*`/', '', $text);
    preg_match_all('/\]\((?!https?:)([^)#]*)#?([^)]*)\)/', $prose, $links, PREG_SET_ORDER);
    foreach ($links as [$link, $path, $anchor]) {
        $target = $path === '' ? $page : dirname($page) . "/$path";
        assertTrue(file_exists($target), "$link in $page");
        if ($anchor !== '') {
            preg_match_all('/^#+ (.*)/m', strtolower(file_get_contents($target)), $headings);
            $anchors = str_replace(' ', '-', preg_replace('/[^\w -]/', '', $headings[1]));
            assertTrue(in_array($anchor, $anchors, true), "$link in $page");
        }
    }
}
assertBetween(7, INF, $programs, 'programs');
echo "ok\n";
?>
--EXPECT--
ok
