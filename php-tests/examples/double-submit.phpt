--TEST--
The double-submit example accepts one order under the lock, and survives a killed holder
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$example = new RsIpc\Tests\Child([PHP_BINARY, __DIR__ . '/../../examples/double-submit/run.php'], endSignal: SIGTERM);
$output = $example->output();
assertSame(0, $example->wait(), $output);
assertContains("under RsLock\n   1 × accepted\n  49 × already paid\n  Times the customer was charged: 1\n", $output);
assertContains('SIGKILL. The request that was waiting held the lock', $output);
echo "ok\n";
?>
--EXPECT--
ok
