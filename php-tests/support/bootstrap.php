<?php

/*
 * The one file that a test requires. See php-tests/README.md.
 */

declare(strict_types=1);

require_once __DIR__ . '/../../bridge/autoload.php';
require_once __DIR__ . '/amqp.php';
require_once __DIR__ . '/AmqpRelay.php';
require_once __DIR__ . '/assertions.php';
require_once __DIR__ . '/backends.php';
require_once __DIR__ . '/Browser.php';
require_once __DIR__ . '/Child.php';
require_once __DIR__ . '/commands.php';
require_once __DIR__ . '/Dashboard.php';
require_once __DIR__ . '/Fpm.php';
require_once __DIR__ . '/gearman.php';
require_once __DIR__ . '/GearmanServer.php';
require_once __DIR__ . '/libraries.php';
require_once __DIR__ . '/locks.php';
require_once __DIR__ . '/processes.php';
require_once __DIR__ . '/queues.php';
require_once __DIR__ . '/RabbitMq.php';
require_once __DIR__ . '/read-cache.php';
require_once __DIR__ . '/redis.php';
require_once __DIR__ . '/redis-work.php';
require_once __DIR__ . '/RedisCluster.php';
require_once __DIR__ . '/RedisSentinels.php';
require_once __DIR__ . '/RedisServer.php';
require_once __DIR__ . '/released.php';
require_once __DIR__ . '/sandbox.php';
require_once __DIR__ . '/Script.php';
require_once __DIR__ . '/sessions.php';
require_once __DIR__ . '/sysv.php';
require_once __DIR__ . '/usage.php';

// The applications' classes extend their framework's, so they load only when used.
spl_autoload_register(function (string $class): void {
    if (preg_match('/^RsIpc.Tests.(Laravel|Symfony).(\w+)$/', $class, $match)) {
        require __DIR__ . '/../' . strtolower($match[1]) . "/app/$match[2].php";
    }
});

set_exception_handler(reportFailure(...));
