--TEST--
Nothing that a script does to a value from the read cache reaches another copy, or a later request
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$rows = fn () => ['rows' => rowsOf(1), 'sparse' => [1 => 'b', 3 => 'd'], 'class' => 'ArrayObject', -5 => 1.5];
(new RsSharedTable('t', backend: $dsn))->setMany(['array' => $rows(), 'string' => str_repeat('a', 3000)]);

$abuse = function () use ($dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $overwrite = function (mixed &$value) {
        $value = 'changed';
    };
    $changes = [
        fn (&$a) => $a['rows'][0]['name'] = 'changed',
        fn (&$a) => [$a['rows'][0]['name'] .= '!', $a['rows'][1]['name'][0] = '!', $a['rows'][2]['tags'][0] ^= 'x'],
        fn (&$a) => [$a[] = 1, $a['rows'][0]['none'][-3] = 1, $a['rows'][0]['none'][] = 2, $a['sparse'][] = 3],
        fn (&$a) => [$name = &$a['rows'][0]['name'], $name = 'changed'],
        fn (&$a) => [next($a), end($a['rows']), next($a['rows'][0]), key($a), key($a['rows']), reset($a['sparse'])],
        fn (&$a) => [rsort($a['rows']), ksort($a['rows'][0]), array_shift($a['sparse']), array_pop($a['rows'])],
        fn (&$a) => [array_splice($a['rows'], 1, 2), array_multisort($a['rows'][0]['tags'], SORT_DESC)],
        fn (&$a) => [array_walk_recursive($a, $overwrite), $a += ['more' => 1]],
        fn (&$a) => [$row = (object) $a['rows'][0], array_walk($row, $overwrite), $a = null],
        fn (&$a) => [$row = (object) $a['rows'][0], $row->name = 'changed', $list = new ArrayObject($a), $list[] = 1],
        fn (&$a) => [extract($a['rows'][0], EXTR_REFS), $name = 'changed'],
        fn (&$a) => [array_column($a['rows'], 'id', 'name'), new $a['class'](), isset(['a' => 1][$a['sparse'][1]])],
        fn (&$a) => [json_encode($a), var_export($a, true), count($a, COUNT_RECURSIVE), array_merge_recursive($a, $a)],
        function (&$a) {
            foreach ($a['rows'] as &$row) {
                unset($row['id']);
            }
            $cycle = new stdClass();
            [$cycle->self, $cycle->rows] = [$cycle, $a];
            unset($cycle);
            gc_collect_cycles();
        },
    ];
    $changeString = fn (&$s) => [[$s => 1][str_repeat('a', 3000)], $s[0] = 'b', $s .= 'c', $s = $s & $s];
    // To compare with: what pull() gives is never kept.
    $fresh = function (string $key) use ($table) {
        $table->set('scratch', $table->get($key));
        return $table->pull('scratch');
    };
    $original = ['array' => serialize($fresh('array')), 'string' => serialize($fresh('string'))];

    foreach (['immutable', 'counted'] as $origin) {
        foreach (['array' => $changes, 'string' => [$changeString]] as $key => $list) {
            $bystander = keptValue($table, $key, $origin);
            foreach ($list as $number => $change) {
                [$kept, $plain] = [$table->get($key), $fresh($key)];
                assertSame(serialize([$change($plain), $plain]), serialize([$change($kept), $kept]), "change $number");
                foreach ([$bystander, $table->get($key)] as $copy) {
                    assertSame($original[$key], serialize($copy), "after change $number of the $origin $key");
                    assertTrue(is_string($copy) || [key($copy), key($copy['rows'])] === ['rows', 0]);
                }
            }
            // These outlive their entry, and are used while the request ends.
            $GLOBALS['held'][] = [$bystander, $original[$key]];
            $GLOBALS['keys'][is_string($bystander) ? $bystander : $bystander['rows'][3]['name']] = true;
            define("{$origin}_$key", $bystander);
            if (is_array($bystander) && $origin === 'immutable') {
                stream_wrapper_register($bystander['rows'][0]['tags'][1], stdClass::class);
                stream_filter_register($bystander['rows'][1]['name'], stdClass::class);
                ini_set('user_agent', $bystander['rows'][2]['name']);
            }
            $table->set($key, $bystander);
            $table->get($key);
        }
        $origin === 'immutable' && outdateManyValues($dsn);
    }

    $check = function () use ($table) {
        $table->set('array', keptValue($table, 'array', 'counted'));
        $table->get('array');
        foreach ($GLOBALS['held'] as [$value, $text]) {
            assertSame($text, serialize($value));
        }
        echo '+';
    };
    register_shutdown_function($check);
    $GLOBALS['last'] = new class ($check) {
        public function __construct(private Closure $check)
        {
        }

        public function __destruct()
        {
            ($this->check)();
        }
    };
    $held = $GLOBALS['held'];
    $isIntact = fn () => array_map(fn (array $it) => serialize($it[0]), $held) === array_column($held, 1);
    ob_start(fn (string $output) => $output . ($isIntact() ? 'intact' : 'damaged'));
};

assertContains('++intact', spawn($abuse)->output());
if (is_executable(RsIpc\Tests\Fpm::binary())) {
    $fpm = startFpm();
    for ($request = 0; $request < 3; $request++) {
        assertContains('++intact', $fpm->request($abuse)->output());
    }
}
echo "ok\n";
?>
--EXPECT--
ok
