--TEST--
A message is its worker's while that lives, and one that kills every worker is failed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Message;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Stamp\ErrorDetailsStamp;


onEachBackend('queue failed', function (string $dsn) {
    $app = new App(<<<YAML
        rsipc: {backend: '$dsn'}
        framework:
            messenger:
                transports:
                    async: {dsn: 'rsipc://', failure_transport: failed, options: {max_crashes: 2}}
                    alone: 'rsipc://?max_crashes=1'
                    failed: 'rsipc://'
        YAML);
    $services = $app->boot();
    $transport = fn (string $name) => $services->get("messenger.transport.$name");
    $send = fn (string $name, Message $sent) => $transport($name)->send(new Envelope($sent));
    $queue = new RsQueue('async', backend: $dsn);

    $send('async', new Message('slow', 'wait'));
    $worker = $app->console('messenger:consume async --quiet')->expect('handling slow');
    assertSame([], $transport('async')->get());
    $worker->kill();
    assertSame("handling slow\n", $app->run('messenger:consume async --quiet --limit=1', ['PLAN' => 'succeed']));

    $send('async', new Message('bomb', 'crash'));
    assertSame("handling bomb\n", $app->console('messenger:consume async --quiet')->output());
    assertSame("handling bomb\n", $app->console('messenger:consume async --quiet')->output());
    assertSame('', $app->run('messenger:consume async --quiet --limit=1'));
    assertCounts($queue);
    [$dead] = $transport('failed')->get();
    $error = $dead->last(ErrorDetailsStamp::class)->getExceptionMessage();
    assertContains('died while handling this message, 2 times', $error);

    $send('alone', new Message('bomb', 'crash'));
    assertSame("handling bomb\n", $app->console('messenger:consume alone --quiet')->output());
    assertSame('', $app->run('messenger:consume alone --quiet --limit=1'));
    assertCounts(new RsQueue('alone', backend: $dsn), failed: 1);

    $send('async', new Message('dropped'));
    $transport('async')->get();
    gc_collect_cycles();
    assertCounts($queue, running: 1);
    $transport('failed')->ack($dead);
    rsipc_end_request();
    assertCounts($queue, running: 0, ready: 1);
});
echo "ok\n";
?>
--EXPECT--
ok
