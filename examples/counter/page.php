<?php

/*
 * A page that counts its visitors. Every FPM worker adds to the same integer, and watch.php reads it.
 */

declare(strict_types=1);

$visitor = (new RsAtomic('visits'))->add();

echo "You are visitor number $visitor.\n";
