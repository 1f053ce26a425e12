--TEST--
payload= chooses a message's format, and one that is in another is failed and kept
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

class Gadget
{
    public static int $woken = 0;
    public int $size = 7;

    public function __wakeup(): void
    {
        self::$woken++;
    }
}

onEachBackend('broker', function (string $dsn) {
    ini_set('error_log', tempPath());
    $open = fn (string $format, array|bool $classes = true)
        => new RsQueue('jobs', allowedClasses: $classes, backend: "$dsn&payload=$format");
    [$php, $json, $raw] = [new RsQueue('jobs', backend: $dsn), $open('JSON'), $open('raw')];
    $pass = function (RsQueue $from, mixed $payload, RsQueue $to) {
        $from->push($payload);
        $job = $to->pop(PATIENCE);
        $job->ack();
        return $job->payload();
    };

    $value = ['a/é' => [1, 2.0, null, false], 'b' => ''];
    assertSame([$value, $value], [$pass($php, $value, $php), $pass($json, $value, $json)]);
    assertSame(serialize($value), $pass($php, $value, $raw));
    assertSame('{"a/é":[1,2.0,null,false],"b":""}', $pass($json, $value, $raw));
    foreach (['', "\0\xff\n", str_repeat('large', 200_000)] as $bytes) {
        assertTrue($bytes === $pass($raw, $bytes, $raw));
    }
    assertSame(['id' => '18446744073709551615'], $pass($raw, '{"id": 18446744073709551615}', $json));

    Gadget::$woken = 0;
    assertSame(['size' => 7], $pass($json, new Gadget(), $json));
    assertSame(serialize(new Gadget()), $pass($php, new Gadget(), $raw));
    assertSame(__PHP_Incomplete_Class::class, $pass($php, new Gadget(), $open('php', false))::class);
    assertSame(0, Gadget::$woken);
    assertSame(Gadget::class, $pass($php, new Gadget(), $open('php', [Gadget::class]))::class);

    for ($deep = [], $depth = 0; $depth < 5000; $depth++) {
        $deep = [$deep];
    }
    assertThrows(ValueError::class, fn () => $raw->push(['a']), '($payload)', 'payload=raw');
    assertThrows(ValueError::class, fn () => $json->push("\xff"), '($payload)', 'Malformed UTF-8');
    assertThrows(ValueError::class, fn () => $json->push(NAN), '($payload)', 'payload=json');
    assertThrows(ValueError::class, fn () => $json->push($deep), 'too deep');
    assertThrows(DomainException::class, fn () => $json->push(new class implements JsonSerializable {
        public function jsonSerialize(): never
        {
            throw new DomainException();
        }
    }));
    assertCounts($raw);

    $unreadable = [[$php, '{"a":1}', 'serialize()'], [$php, '', 'serialize()'], [$json, 'O:6:"Gadget":0:{}', 'JSON']];
    foreach ([...$unreadable, [$json, str_repeat('[', 100_000), 'JSON']] as [$queue, $body, $expected]) {
        $id = $raw->push($body);
        assertSame(1, $queue->consume(fn (RsJob $job) => $job->payload(), maxJobs: 1));
        assertCounts($queue, failed: 1);
        assertSame([null, $body], [$queue->failed()[$id]['payload'], $raw->failed()[$id]['payload']]);
        assertContains("The message is not", $error = $queue->failed()[$id]['error']);
        assertContains($expected, $error);
        $queue->clear();
    }

    if (backendHas('lookup')) {
        foreach ([[$php, $value], [$json, $value], [$raw, "\xff"], [$raw, null]] as [$queue, $result]) {
            $id = $queue->push('job');
            $queue->pop(PATIENCE)->ack($result);
            assertSame([$result, $result], [$queue->await($id), $queue->status($id)['result']]);
        }
    } else {
        // Nobody can read the result, so it need not be a string.
        $raw->push('job');
        $raw->consume(fn () => true, maxJobs: 1);
        assertCounts($raw);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
