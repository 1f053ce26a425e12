<?php

/*
 * Shows the count of page.php whenever it changes, and sleeps in between.
 *
 *     sudo -u www-data php examples/counter/watch.php        as FPM's user, with the same rsipc.backend
 */

declare(strict_types=1);

$visits = new RsAtomic('visits');
do {
    $seen = $visits->get();
    echo "Visits: $seen\n";
} while ($visits->wait($seen));
