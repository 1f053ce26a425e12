<?php

/*
 * A request that waits for an order's lock, and answers with the time at which it got it.
 */

declare(strict_types=1);

$lock = new RsLock('order:' . (int) ($_GET['order'] ?? 0));
$lock->acquire(timeout: 30);
printf("%.6F\n", microtime(true));
