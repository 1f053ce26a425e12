--TEST--
Composer installs the bridge from its archive and from a git URL, with stubs that are never loaded
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$root = dirname(__DIR__, 2);
$env = ['COMPOSER_HOME' => tempFolder(), 'COMPOSER_ALLOW_SUPERUSER' => '1', 'COMPOSER_NO_INTERACTION' => '1'];
$packages = tempFolder();
$repositories = [
    'artifact' => dirname(trim(runCommand(["$root/scripts/package", 'bridge', $packages]))),
    'vcs' => 'file://' . trim(runCommand(["$root/scripts/package", 'bridge-git', tempFolder()])),
];

foreach ($repositories as $type => $url) {
    $application = tempFolder();
    file_put_contents("$application/composer.json", json_encode([
        'repositories' => [['type' => $type, 'url' => $url], ['packagist.org' => false]],
        // With no Packagist, the system's copy stands in.
        'replace' => ['symfony/console' => '*'],
        'autoload' => ['files' => [stream_resolve_include_path('Symfony/Component/Console/autoload.php')]],
    ]));
    runCommand(['composer', 'require', '--no-audit', 'rsipc/bridge'], $application, $env);

    $script = 'require "vendor/autoload.php"; echo json_encode(array_map("class_exists", array_slice($argv, 1)));';
    $classes = runCommand([PHP_BINARY, '-n', '-r', $script, 'RsIpc\WorkerPool', 'RsLock'], $application);
    assertSame('[true,false]', $classes, 'classes without the extension');
    assertContains('Nothing is held', runCommand(["$application/vendor/bin/rsipc", 'status', '-b', shmDsn()]));
    $dashboard = new RsIpc\Tests\Child(["$application/vendor/bin/rsipc", 'dashboard', '--json', '-b', shmDsn()]);
    assertContains('function render()', file_get_contents(json_decode($dashboard->line())->url));
    assertSame(filesIn("$root/bridge/stubs"), filesIn("$application/vendor/rsipc/bridge/stubs"));
}
echo "ok\n";
?>
--EXPECT--
ok
