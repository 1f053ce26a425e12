--TEST--
A hook cannot switch Fibers, which would leave PHP's serializer with freed state
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

final class Sleeper
{
    public function __serialize(): array
    {
        Fiber::getCurrent() && Fiber::suspend();
        return [new stdClass()];
    }

    public function __unserialize(array $data): void
    {
        Fiber::getCurrent() && Fiber::suspend();
    }
}

$table = new RsSharedTable('t', backend: shmDsn());
$table->set('k', new Sleeper());
foreach ([fn () => $table->set('k', new Sleeper()), fn () => $table->get('k')] as $call) {
    $fiber = new Fiber(function () use ($call) {
        assertThrows(FiberError::class, $call, 'Cannot switch fibers');
        Fiber::suspend('afterwards');
    });
    assertSame('afterwards', $fiber->start());
}
assertTrue($table->get('k') instanceof Sleeper);
echo "ok\n";
?>
--EXPECT--
ok
