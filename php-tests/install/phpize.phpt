--TEST--
phpize builds for the PHP that it is given, and names a missing tool in one line
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';
skipUnlessRuns(dirname(PHP_BINARY) . '/phpize --version');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$source = tempFolder();
$sources = [
    '.cargo', 'Cargo.lock', 'Cargo.toml', 'build.rs', 'config.m4', 'core', 'packaging', 'src', 'php-tests/install',
];
runCommand(['cp', '-r', '--parents', ...$sources, $source], in: dirname(__DIR__, 2));
runCommand([dirname(PHP_BINARY) . '/phpize'], in: $source);

$tools = tempFolder();
$tool = function (string $name, string $script) use ($tools) {
    file_put_contents("$tools/$name", "#!/bin/sh\n$script\n");
    chmod("$tools/$name", 0755);
    return "$tools/$name";
};
$realPhpConfig = dirname(PHP_BINARY) . '/php-config';
$phpConfig = fn (string $option, string $answer) => $tool(
    "php-config$option",
    "if [ \$1 = $option ]; then echo $answer; else exec $realPhpConfig \$1; fi",
);
$configure = ['./configure', '--quiet', "--with-php-config=$realPhpConfig"];

// A whole build takes minutes. This cargo notes what it was asked for, and hands over the library under test.
preg_match('~/\S*rsipc\.so$~m', file_get_contents('/proc/self/maps'), $library);
$cargo = $tool('cargo', <<<SH
    [ \$1 = --version ] && exec echo cargo 9.0.0
    echo "\$PHP \$PHP_CONFIG \$1 \$2" >>$tools/builds
    for target; do :; done
    mkdir -p \$target/release && ln -sf $library[0] \$target/release/librsipc.so
    SH);
symlink(PHP_BINARY, "$tools/other-php");
$otherPhpConfig = $phpConfig('--php-binary', "$tools/other-php");
runCommand([...$configure, "--with-php-config=$otherPhpConfig", "--with-cargo=$cargo"], in: $source);
runCommand(['make'], in: $source);
runCommand(['make', 'install', "INSTALL_ROOT=$tools/root"], in: $source);
assertSame("$tools/other-php $otherPhpConfig build --release\n", file_get_contents("$tools/builds"), 'the one build');
assertSame(01777, fileperms("$tools/root/var/lib/rsipc") & 07777, 'the data folder');
$installed = "$tools/root" . exec("$realPhpConfig --extension-dir") . '/rsipc.so';
assertContains('rsipc.backend', runCommand([PHP_BINARY, '-n', '-d', "extension=$installed", '--ri', 'rsipc']));

$refusals = [
    "--with-cargo=$tools/absent" => "cannot run $tools/absent: install Rust",
    '--with-cargo=' . $tool('old-cargo', 'echo cargo 1.63.0') => 'is 1.63.0: install Rust',
    "LIBCLANG_PATH=$tools" => "libclang was not found in $tools: install it",
    '--with-php-config=' . $phpConfig('--include-dir', $tools) => "PHP's headers are not in $tools: install them",
    '--with-php-config=' . $phpConfig('--version', '8.1.2') => 'rsipc needs PHP 8.2 to 8.5',
];
foreach ($refusals as $option => $reason) {
    $output = runCommand([...$configure, "--with-cargo=$cargo", $option], in: $source, status: 1);
    assertContains($reason, $output);
    assertSame(1, substr_count($output, "\n"), "lines in: $output");
}
echo "ok\n";
?>
--EXPECT--
ok
