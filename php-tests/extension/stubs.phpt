--TEST--
stubs/ declares exactly what the extension does
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

function describeFunction(ReflectionFunctionAbstract $function): string
{
    $parameters = array_map(fn (ReflectionParameter $parameter) => sprintf(
        '%s %s%s$%s%s',
        $parameter->getType(),
        $parameter->isPassedByReference() ? '&' : '',
        $parameter->isVariadic() ? '...' : '',
        $parameter->name,
        $parameter->isDefaultValueAvailable() ? ' = ' . var_export($parameter->getDefaultValue(), true) : '',
    ), $function->getParameters());
    $required = $function->getNumberOfRequiredParameters();
    $result = $function->getReturnType() ?? $function->getTentativeReturnType();
    return "{$function->getShortName()}(" . implode(', ', $parameters) . "): $result, $required required";
}

/** @return list<string> one line for each declaration */
function describe(array $classes, array $functions): array
{
    $modifiers = fn ($member) => implode(' ', Reflection::getModifierNames($member->getModifiers()));
    $lines = array_map(fn (string $name) => describeFunction(new ReflectionFunction($name)), $functions);
    foreach ($classes as $name) {
        $class = new ReflectionClass($name);
        $interfaces = $class->getInterfaceNames();
        sort($interfaces);
        $ancestors = implode(', ', [get_parent_class($name), ...$interfaces]);
        $lines[] = "{$modifiers($class)} class $name: $ancestors";

        $own = fn (array $members) => array_filter($members, fn ($member) => $member->class === $name);
        foreach ($own($class->getMethods(ReflectionMethod::IS_PUBLIC)) as $method) {
            $lines[] = "{$modifiers($method)} $name::" . describeFunction($method);
        }
        foreach ($own($class->getProperties(ReflectionProperty::IS_PUBLIC)) as $property) {
            $lines[] = "{$modifiers($property)} {$property->getType()} $name::\$$property->name";
        }
        foreach ($own($class->getReflectionConstants()) as $constant) {
            $lines[] = "$name::$constant->name = " . var_export($constant->getValue(), true);
        }
    }
    return str_replace('Stub\\', '', $lines);
}

// The stubs are loaded into a namespace, with PHP's own classes imported, so that both can be reflected here.
$extension = new ReflectionExtension('rsipc');
$builtIn = array_filter(
    array_diff([...get_declared_classes(), ...get_declared_interfaces()], $extension->getClassNames()),
    fn (string $name) => !str_contains($name, '\\') && $name !== 'InternalIterator',
);
$header = 'namespace Stub; use ' . implode(', ', $builtIn) . ';';
$pending = glob(__DIR__ . '/../../stubs/*.php');
$load = function (string $file) use (&$pending, $header) {
    $pending = array_diff($pending, [$file]);
    $source = file_get_contents($file);
    eval($header . preg_replace('/^(<\?php|declare\(.*)$/m', '', $source));
};
// A parent class may stand in a later file.
spl_autoload_register(fn (string $class) => $load(__DIR__ . '/../../stubs/' . substr($class, 5) . '.php'));
while ($pending !== []) {
    $load(reset($pending));
}

$inStubs = fn (array $names) => preg_grep('/^Stub\\\\/i', $names);
$stubbed = describe($inStubs(get_declared_classes()), $inStubs(get_defined_functions()['user']));
$real = describe($extension->getClassNames(), array_keys($extension->getFunctions()));
assertContains('RsLock::acquire(?float $timeout = NULL', implode("\n", $real));
assertSame([], array_values(array_diff($real, $stubbed)), 'in the extension but not in stubs/');
assertSame([], array_values(array_diff($stubbed, $real)), 'in stubs/ but not in the extension');
echo "ok\n";
?>
--EXPECT--
ok
