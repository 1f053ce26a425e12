--TEST--
Table and Atomic answer as Swoole's do, and are shared by name, grow and outlive a kill
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Swoole\Atomic;
use RsIpc\Swoole\Table;


$cases = require __DIR__ . '/cases.php';

onEachBackend('table atomic', function (string $dsn, string $name) use ($cases) {
    $atomic = new Atomic(5, 'flag', $dsn);
    $table = new Table(100, name: 'people', backend: $dsn);
    $cases($table, $atomic, new Atomic\Long(5, 'long', $dsn), isInMemory: !str_starts_with($name, 'redis'));

    $waiter = spawn(fn () => (new Atomic(name: 'flag', backend: $dsn))->wait(-1));
    $atomic->wakeup();
    assertSame([true, 0], [$waiter->result(), $atomic->get()]);

    $writer = spawn(function () use ($dsn) {
        $table = new Table(1, name: 'pairs', backend: $dsn);
        $table->column('left', Table::TYPE_INT);
        $table->column('right', Table::TYPE_STRING, 1);
        $table->create();
        for ($number = 0;; $number++) {
            $table->set('row' . $number % 300, ['left' => $number, 'right' => $number]);
            if ($number === 300) {
                say('full');
            }
        }
    });
    $writer->expect('full')->kill();
    $table = new Table(1, name: 'pairs', backend: $dsn);
    $table->column('left', Table::TYPE_INT);
    assertThrows(Error::class, fn () => $table->get('row0'), 'create()');
    $table->column('right', Table::TYPE_STRING, 1);
    $table->create();
    assertSame([300, 512, true], [count($table), $table->getSize(), $table->set('row0', [])]);
    foreach ($table as $row) {
        assertSame((string) $row['left'], $row['right']);
    }
});
assertThrows(ValueError::class, fn () => new Table(1024), 'name:');
echo "ok\n";
?>
--EXPECT--
ok
