<?php

/*
 * The one file that a test requires. See php-tests/README.md.
 */

declare(strict_types=1);

require_once __DIR__ . '/../../bridge/autoload.php';
require_once __DIR__ . '/assertions.php';
require_once __DIR__ . '/backends.php';
require_once __DIR__ . '/Child.php';
require_once __DIR__ . '/commands.php';
require_once __DIR__ . '/Fpm.php';
require_once __DIR__ . '/libraries.php';
require_once __DIR__ . '/locks.php';
require_once __DIR__ . '/processes.php';
require_once __DIR__ . '/queues.php';
require_once __DIR__ . '/redis.php';
require_once __DIR__ . '/redis-work.php';
require_once __DIR__ . '/RedisCluster.php';
require_once __DIR__ . '/RedisSentinels.php';
require_once __DIR__ . '/RedisServer.php';
require_once __DIR__ . '/released.php';
require_once __DIR__ . '/sandbox.php';
require_once __DIR__ . '/Script.php';
require_once __DIR__ . '/sysv.php';
require_once __DIR__ . '/usage.php';

// The Laravel application's classes extend the framework's, so they load only when used.
spl_autoload_register(function (string $class): void {
    if (str_starts_with($class, 'RsIpc\Tests\Laravel\\')) {
        require __DIR__ . '/../laravel/app/' . substr(strrchr($class, '\\'), 1) . '.php';
    }
});

set_exception_handler(reportFailure(...));
