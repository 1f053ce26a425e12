--TEST--
Under a worker runtime, and only there, a request's holds end with it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;
use Symfony\Component\HttpFoundation\Request;


$dsn = shmDsn();
$leak = function (string $name) use ($dsn) {
    $cycle = new stdClass();
    $cycle->self = $cycle;
    $cycle->lock = new RsLock($name, backend: $dsn);
    $cycle->lock->acquire();
};
$outlives = function (object $kernel, array $server) use ($dsn, $leak) {
    [$saved, $_SERVER] = [$_SERVER, $server + $_SERVER];
    $name = uniqueName();
    $kernel->terminate(Request::create('/'), $kernel->visit(fn () => $leak($name)));
    $_SERVER = $saved;
    return !canAcquire($dsn, $name);
};
gc_disable();

$kernel = (new App('rsipc: ~'))->kernel();
assertTrue($outlives($kernel, []), 'in a command or a test');
assertFalse($outlives($kernel, ['APP_RUNTIME_MODE' => 'web=1&worker=1']));
assertFalse($outlives($kernel, ['FRANKENPHP_WORKER' => '1']));
assertFalse($outlives($kernel, ['RR_MODE' => 'http']));
assertTrue($outlives((new App('rsipc: {end_requests: false}'))->kernel(), ['RR_MODE' => 'http']));

$kernel = (new App('rsipc: {end_requests: true}'))->kernel();
assertFalse($outlives($kernel, []));
$kernel->visit(fn () => $leak('unterminated'));
$kernel->visit(fn () => $leak('unterminated'));
assertFalse($outlives($kernel, []));

// As Messenger's worker does after each message.
$leak('command');
$kernel->getContainer()->get('services_resetter')->reset();
assertFalse(canAcquire($dsn, 'command'));
echo "ok\n";
?>
--EXPECT--
ok
