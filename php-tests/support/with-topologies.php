<?php

/*
 * Runs a command beside a Cluster, a Sentinel group and a TLS server, whose DSNs it finds in
 * RSIPC_TEST_DSN_CLUSTER and so on. Tests that share them spare the seconds that each takes to form.
 */

declare(strict_types=1);

require __DIR__ . '/bootstrap.php';

foreach (['cluster', 'sentinel', 'tls'] as $topology) {
    putenv('RSIPC_TEST_DSN_' . strtoupper($topology) . '=' . redisTopologies()[$topology]());
}
exit(proc_close(proc_open(array_slice($argv, 1), [], $pipes)));
