--TEST--
No trace, dump or phpinfo() shows a DSN's password
--INI--
zend.exception_ignore_args=0
zend.exception_string_param_max_len=1000
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

function assertHidden(Closure $show, string $what): void
{
    ob_start();
    $show();
    assertFalse(str_contains(ob_get_clean(), 'hunter2'), "$what shows the password");
}

function dump(mixed $value): void
{
    var_dump($value, (array) $value);
    print_r($value);
    debug_zval_dump($value);
}

const DSN = 'redis://me:hunter2@127.0.0.1:1';

$extension = new ReflectionExtension('rsipc');
$functions = $extension->getFunctions();
foreach ($extension->getClasses() as $class) {
    $functions += array_filter([$class->name => $class->getConstructor()]);
}
$traced = 0;
foreach ($functions as $name => $function) {
    $parameters = array_column($function->getParameters(), null, 'name');
    if (!isset($parameters['backend'])) {
        continue;
    }
    $required = array_slice($parameters, 0, $function->getNumberOfRequiredParameters());
    $arguments = array_map(fn ($parameter) => "{$parameter->getType()}" === 'string' ? 'table' : 1, $required);
    foreach (array_intersect(['backend', 'to'], array_keys($parameters)) as $dsn) {
        $arguments[$dsn] = DSN . '?colour=red';
    }
    try {
        class_exists($name) ? new $name(...$arguments) : $name(...$arguments);
    } catch (ValueError $error) {
        assertHidden(fn () => dump([$error, "$error"]), "the trace of $name");
        $traced++;
    }
}
assertBetween(6, INF, $traced);

foreach ([new RsLock('a', backend: DSN), new RsSharedTable('a', backend: DSN), new RsQueue('a', backend: DSN)] as $it) {
    assertHidden(fn () => dump($it), $it::class);
}

$settings = [
    DSN,
    'redis://:hunter2@127.0.0.1',
    'redis://hunter2@127.0.0.1',
    'redis://127.0.0.1?auth=hunter2',
    // As an unquoted one is cut at a semicolon.
    'redis://me:hunter2',
];
foreach ($settings as $dsn) {
    ini_set('rsipc.backend', $dsn);
    assertHidden(fn () => phpinfo(INFO_CONFIGURATION | INFO_MODULES), "phpinfo() of $dsn");
}
echo "ok\n";
?>
--EXPECT--
ok
