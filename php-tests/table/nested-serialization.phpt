--TEST--
A value that is stored or read inside Serializable's methods keeps its own back references
--INI--
error_reporting=E_ALL & ~E_DEPRECATED
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

final class Legacy implements Serializable
{
    public array $read = [];

    public function serialize(): string
    {
        $GLOBALS['table']->set('k', [$GLOBALS['node'], $GLOBALS['node']]);
        return '';
    }

    public function unserialize(string $data): void
    {
        $this->read = $GLOBALS['table']->get('k');
    }
}

$table = new RsSharedTable('t', backend: shmDsn());
$node = (object) ['id' => 7];
$outer = [$node, new Legacy(), $last = new stdClass(), $last];
$table->set('outer', $outer);
foreach ([unserialize(serialize($outer)), $table->get('outer')] as [$first, $legacy, $last, $again]) {
    foreach ([$legacy->read, $table->get('k')] as [$one, $other]) {
        assertTrue($one === $other && $one !== $first && $one->id === 7);
    }
    assertTrue($last === $again);
}
echo "ok\n";
?>
--EXPECT--
ok
