<?php

/*
 * Calls whose results must be the same on Swoole's classes and on ours.
 */

declare(strict_types=1);

return static function (object $table, object $atomic, object $long, bool $isInMemory = true): void {
    assertSame([1, 2, 3], [$table::TYPE_INT, $table::TYPE_FLOAT, $table::TYPE_STRING]);
    assertTrue($table->column('id', $table::TYPE_INT) && $table->column('name', $table::TYPE_STRING, 16));
    assertTrue($table->column('score', $table::TYPE_FLOAT) && $table->create());
    assertFalse(@$table->column('late', $table::TYPE_INT));
    assertSame([128, 128, 0], [$table->getSize(), $table->size, count($table)]);

    assertTrue($table->set('ada', ['score' => '1.5', 'name' => 7, 'unknown' => 1]));
    assertSame(['id' => 0, 'name' => '7', 'score' => 1.5], $table->get('ada'));
    assertTrue($table->set('ada', ['id' => 4.9, 'name' => null]));
    assertSame(['id' => 4, 'name' => '', 'score' => 1.5], $table->get('ada'));
    assertSame([4, false, false], [$table->get('ada', 'id'), $table->get('ada', 'unknown'), $table->get('nobody')]);
    assertSame([5, 2.5], [$table->incr('ada', 'id'), $table->incr('ada', 'score')]);
    assertSame([3, -2.0], [$table->decr('ada', 'id', 2.7), $table->decr('7', 'score', 2)]);
    assertSame([false, false], [@$table->incr('ada', 'name'), @$table->incr('ada', 'unknown')]);
    assertTrue($table->set('empty', []));

    $rows = [];
    foreach ($table as $key => $row) {
        $rows["$key " . gettype($key)] = array_values($row);
    }
    ksort($rows);
    assertSame(['7 string' => [0, '', -2.0], 'ada string' => [3, '', 2.5], 'empty string' => [0, '', 0.0]], $rows);
    assertSame([false, null, null], [$table->valid(), $table->key(), $table->current()]);
    assertSame([3, 3, $isInMemory], [count($table), $table->stats()['num'], $table->getMemorySize() > 0]);
    assertSame([true, true, false], [$table->exists('ada'), $table->del('ada'), $table->delete('ada')]);
    assertSame([false, true], [$table->exist('ada'), $table->destroy()]);

    assertSame([5, 6, 4], [$atomic->get(), $atomic->add(), $atomic->sub(2)]);
    assertSame([4294967295, true, false], [$atomic->sub(5), $atomic->cmpset(-1, 7), $atomic->cmpset(6, 8)]);
    assertSame([6, 5, false], [$atomic->add(-1), $atomic->add(4294967295), $atomic->wait(0.01)]);
    $atomic->set(1 << 32);
    assertSame([0, false, true, 1], [$atomic->get(), $atomic->wait(0.01), $atomic->wakeup(), $atomic->get()]);
    assertSame([true, 0], [$atomic->wait(), $atomic->get()]);

    assertSame([-1, 1 << 40, true], [$long->sub(6), $long->add((1 << 40) + 1), $long->cmpset(1 << 40, 2)]);
    $long->set(-7);
    assertSame(-7, $long->get());
};
