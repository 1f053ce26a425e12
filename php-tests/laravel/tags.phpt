--TEST--
Flushing a tag frees its entries, and no others
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\Site;

onEachBackend('table', function (string $dsn) {
    $app = new App($dsn);
    $app->boot();
    $table = Cache::getStore()->table();
    $left = fn () => preg_grep('/^tag:[^:]+:key$/', iterator_to_array($table->keys(), false), PREG_GREP_INVERT);

    Site::flushTags(20);
    assertSame([], $left());

    Cache::forever('plain', 1);
    Cache::tags('other')->forever('kept', 2);
    $tagged = Cache::tags(['a', 'b']);
    foreach (['a', 'b', 'a'] as $flushed) {
        $tagged->putMany(array_fill(0, 60, 'x'), 600);
        $tagged->forever('for ever', 1);
        assertSame([true, 1], [$tagged->add('n', 0, 600), $tagged->increment('n')]);
        assertSame([-1, 'x', 'y'], [$tagged->decrement('m'), $tagged->get('59'), $tagged->sear('s', fn () => 'y')]);
        Cache::tags($flushed)->flush();
        assertSame([], preg_grep('/^[0-9a-f]{40}:(?!kept)/', $left()), 'entries after a flush');
        $listed = array_merge(...array_column($table->getMany(preg_grep('/:index:/', $left())), 'keys'));
        assertSame([Cache::tags('other')->taggedItemKey('kept')], array_keys($listed), 'in the indexes');
    }
    assertSame([1, 2], [Cache::get('plain'), Cache::tags('other')->get('kept')]);

    Cache::flush();
    foreach (range(1, 40) as $round) {
        Cache::tags('a')->put('same', $round, 600);
        Cache::tags('a')->forever("passing $round", 1);
        Cache::tags('a')->forget("passing $round");
    }
    assertSame(2, count($left()), 'one entry and one node, however often they were written');

    // As a flush leaves it that is killed once it has dropped the id.
    $table->set('tag:a:key:flushing', $table->pull('tag:a:key'));
    Cache::tags('a')->flush();
    assertSame([], $left(), 'after the next flush');

    $write = function () use ($app) {
        $app->boot();
        say('ready');
        array_map(static fn (int $key) => Cache::tags('a')->forever(getmypid() . " $key", 1), range(1, 100));
    };
    $writers = [spawn($write), spawn($write)];
    array_map(fn ($writer) => $writer->expect('ready'), $writers);
    while (array_filter($writers, fn ($writer) => processState($writer->pid) !== null)) {
        Cache::tags('a')->flush();
        usleep(2000);
    }
    array_map(fn ($writer) => $writer->result(), $writers);
    Cache::tags('a')->flush();
    assertSame([], preg_grep('/^[0-9a-f]{40}:/', $left()), 'entries that were written during flushes');
});
echo "ok\n";
?>
--EXPECT--
ok
