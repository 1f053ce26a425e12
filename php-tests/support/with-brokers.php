<?php

/*
 * Runs a command beside one RabbitMQ, on which amqpDsn() then makes its virtual hosts.
 */

declare(strict_types=1);

require __DIR__ . '/bootstrap.php';

RsIpc\Tests\RabbitMq::shared();
exit(proc_close(proc_open(array_slice($argv, 1), [], $pipes)));
