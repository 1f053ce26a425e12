--TEST--
On a broker the Messenger transport delays, retries, and serves as the failure transport
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Message;
use Symfony\Component\Messenger\Exception\MessageDecodingFailedException;
use Symfony\Component\Messenger\Exception\TransportException;
use Symfony\Component\Messenger\Stamp\DelayStamp;

onEachBackend('broker delay', function (string $dsn) {
    $app = new App(<<<YAML
        framework:
            messenger:
                failure_transport: failed
                transports:
                    async: {dsn: 'rsipc+$dsn', retry_strategy: {max_retries: 2, delay: 10}}
                    failed: 'rsipc+$dsn&queue_name=dead'
                routing: {RsIpc\Tests\Symfony\Message: async}
        YAML);
    $services = $app->boot();
    $bus = $services->get('messenger.default_bus');
    [$async, $failed] = [$services->get('messenger.transport.async'), $services->get('messenger.transport.failed')];

    $bus->dispatch(new Message('later'), [new DelayStamp(3_600_000)]);
    $bus->dispatch(new Message("one \xff"));
    $bus->dispatch(new Message('print', 'throw'));
    assertSame(2, $async->getMessageCount());
    $output = $app->run('messenger:consume async --quiet --limit=4');
    assertSame("handling one \xff\n" . str_repeat("handling print\n", 3), $output);
    assertSame([0, 1], [$async->getMessageCount(), $failed->getMessageCount()]);
    assertContains('handling print', $app->run('messenger:failed:retry --force', ['PLAN' => 'succeed']));
    assertSame(0, $failed->getMessageCount());

    ini_set('error_log', tempPath());
    $raw = new RsQueue('async', backend: "$dsn&payload=raw");
    $bodies = [serialize('no envelope}') => MessageDecodingFailedException::class, '{}' => TransportException::class];
    foreach ($bodies as $body => $exception) {
        $id = $raw->push($body);
        assertThrows($exception, fn () => @$async->get());
        assertSame($body, $raw->failed()[$id]['payload'], 'what cannot be decoded is kept');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
