<?php

/*
 * A request that takes an order's lock and then hangs, until someone kills its worker.
 */

declare(strict_types=1);

$lock = new RsLock('order:' . (int) ($_GET['order'] ?? 0));
$lock->acquire();
echo (int) getmypid(), "\n";
flush();
sleep(60);
