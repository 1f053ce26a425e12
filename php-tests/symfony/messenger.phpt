--TEST--
The Messenger transport delays, retries, counts and lists, and serves as the failure transport
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Message;
use Symfony\Component\Messenger\Exception\MessageDecodingFailedException;
use Symfony\Component\Messenger\Stamp\DelayStamp;
use Symfony\Component\Messenger\Stamp\TransportMessageIdStamp;


onEachBackend('list', function (string $dsn) {
    $app = new App(<<<YAML
        rsipc: {backend: '$dsn'}
        framework:
            messenger:
                failure_transport: failed
                transports:
                    async: {dsn: 'rsipc://', retry_strategy: {max_retries: 2, delay: 10}}
                    failed: 'rsipc://default?queue_name=dead%%20letters&auto_setup=0'
                routing: {RsIpc\Tests\Symfony\Message: async}
        YAML);
    $services = $app->boot();
    $bus = $services->get('messenger.default_bus');
    [$async, $failed] = [$services->get('messenger.transport.async'), $services->get('messenger.transport.failed')];
    $idOf = fn ($envelope) => $envelope->last(TransportMessageIdStamp::class)->getId();
    $texts = fn (iterable $envelopes) => array_map(fn ($envelope) => $envelope->getMessage()->text, [...$envelopes]);
    $consume = fn (int $count) => $app->run("messenger:consume async --quiet --limit=$count");

    $later = $idOf($bus->dispatch(new Message('later'), [new DelayStamp(3_600_000)]));
    $bus->dispatch(new Message('one'));
    $bus->dispatch(new Message("two \xff"), [new DelayStamp(-5)]);
    assertSame([2, ['one', "two \xff"]], [$async->getMessageCount(), $texts($async->all())]);
    assertSame([['one'], []], [$texts($async->all(1)), $texts($async->all(0))]);
    assertSame(['later', null, null], [$async->find($later)->getMessage()->text, $async->find(7), $async->find('')]);
    assertBetween(3500, 3601, (new RsQueue('async', backend: $dsn))->jobs('delayed')[0]['dueAt'] - microtime(true));
    $async->reject($async->find($later));
    assertSame("handling one\nhandling two \xff\n", $consume(2));

    $bus->dispatch(new Message('print', 'throw'));
    assertSame(str_repeat("handling print\n", 3), $consume(3));
    assertCounts(new RsQueue('async', backend: $dsn));
    assertCounts(new RsQueue('dead letters', backend: $dsn), ready: 1);
    $id = $idOf([...$failed->all()][0]);
    assertContains($id, $app->run('messenger:failed:show'));
    assertContains('out of ink', $app->run("messenger:failed:show $id"));
    assertContains('handling print', $app->run("messenger:failed:retry $id --force", ['PLAN' => 'succeed']));
    assertSame(0, $failed->getMessageCount());

    $ids = array_map(fn (int $number) => $idOf($bus->dispatch(new Message("$number"))), range(1, 205));
    assertSame($ids, array_map($idOf, [...$async->all()]), 'over several pages');
    assertSame('205', $async->find($ids[204])->getMessage()->text);
    foreach ($async->all() as $envelope) {
        $async->reject($envelope);
    }
    assertSame(0, $async->getMessageCount());

    $queue = new RsQueue('async', backend: $dsn);
    foreach (['not serialized}', ['no' => 'body']] as $payload) {
        $id = $queue->push($payload);
        assertThrows(MessageDecodingFailedException::class, fn () => @$async->get());
        assertSame($payload, $queue->failed()[$id]['payload'], 'what cannot be decoded is kept');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
