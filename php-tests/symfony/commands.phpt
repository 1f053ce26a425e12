--TEST--
bin/console's rsipc commands see the application's DSNs, transports and failed messages
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Message;

[$locks, $queues] = [shmDsn(), localDsn()];
$env = ['TRANSPORT' => "$queues&queue_name=orders"];
$app = new App(<<<YAML
    rsipc:
        backend: '$locks'
    framework:
        lock: 'rsipc://?detached=1'
        messenger:
            failure_transport: failed
            transports:
                async:
                    dsn: '%env(TRANSPORT)%'
                    retry_strategy: { max_retries: 0 }
                failed: '$queues'
                other: 'sync://'
            routing:
                RsIpc\Tests\Symfony\Message: async
    YAML);
$console = function (int $status, string $words) use ($app, $env): string {
    $child = $app->console($words, $env);
    $output = preg_replace('/ +/', ' ', $child->output());
    assertSame($status, $child->wait(), "the status of $words, which said:\n$output");
    return $output;
};
spawn(function () use ($app) {
    $services = $app->boot();
    $services->get('lock.factory')->createLock('import', null, autoRelease: false)->acquire();
    $bus = $services->get('messenger.default_bus');
    array_map(fn (string $label) => $bus->dispatch(new Message($label, 'throw')), ['a', 'b']);
}, env: $env)->result();
assertSame(0, $app->console('messenger:consume async --limit=1 --quiet', $env)->expect('handling a')->wait());

$status = $console(0, 'rsipc:status');
$rows = ['Used by framework.lock', 'import 0 exclusive, detached', 'failed 0 0 0 1 ', 'orders 1 0 0 0 '];
array_map(fn (string $row) => assertContains("\n$row", $status), $rows);
assertSame(2, substr_count($status, 'Namespace'));

// No worker is meant to take the failed messages.
$doctor = $console(1, 'rsipc:doctor');
foreach ([$doctor, runCommand(rsipcCommand($queues, 'doctor'), status: 1)] as $findings) {
    assertSame(1, substr_count($findings, 'has no worker'));
    assertContains('"orders" has no worker', $findings);
}
assertContains('out of ink', $console(0, 'rsipc:failed failed'));
assertContains('messenger:failed:retry', $console(1, 'rsipc:requeue failed --all'));
assertSame("Forgotten: 1\n", $console(0, 'rsipc:forget failed --all'));
assertSame("Paused \"orders\".\n", $console(0, 'rsipc:pause async'));
assertContains('Fix: bin/console rsipc:resume', $console(1, 'rsipc:doctor'));
assertSame("Unlocked \"import\".\n", $console(0, 'rsipc:unlock import'));
echo "ok\n";
?>
--EXPECT--
ok
