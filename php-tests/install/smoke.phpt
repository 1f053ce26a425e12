--TEST--
The library loads and locks (`make test` runs this, with no other extension)
--FILE--
<?php

$folder = sys_get_temp_dir() . '/rsipc-smoke-' . bin2hex(random_bytes(6));
$first = new RsLock('smoke', backend: "flock://$folder");
$second = new RsLock('smoke', backend: "flock://$folder");

var_dump($first->tryAcquire(), $second->tryAcquire(), $first->release(), $second->tryAcquire(), $second->release());
exec('rm -r ' . escapeshellarg($folder));
?>
--EXPECT--
bool(true)
bool(false)
bool(true)
bool(true)
bool(true)
