<?php

declare(strict_types=1);

return fn (string $dsn, string $folder): array => [
    'app' => [
        'name' => 'shop',
        'env' => 'local',
        'debug' => true,
        'url' => 'http://localhost',
        'timezone' => 'UTC',
        'locale' => 'en',
        'fallback_locale' => 'en',
        'maintenance' => ['driver' => 'file'],
        'providers' => array_map(fn (string $name) => "Illuminate\\{$name}ServiceProvider", [
            'Auth\Auth',
            'Broadcasting\Broadcast',
            'Bus\Bus',
            'Cache\Cache',
            'Cookie\Cookie',
            'Database\Database',
            'Filesystem\Filesystem',
            'Foundation\Providers\ConsoleSupport',
            'Foundation\Providers\Foundation',
            'Pipeline\Pipeline',
            'Queue\Queue',
            'Redis\Redis',
            'Session\Session',
            'Translation\Translation',
            'View\View',
        ]),
    ],
    'cache' => [
        'default' => 'rsipc',
        'prefix' => 'shop_cache',
        'stores' => [
            // A broker has only queues.
            'rsipc' => ['driver' => 'rsipc', 'backend' => preg_match('/^(amqp|gearman)/', $dsn) ? shmDsn() : $dsn],
            'redis' => ['driver' => 'redis', 'connection' => 'default'],
            'file' => ['driver' => 'file', 'path' => "$folder/storage/cache"],
        ],
    ],
    'queue' => [
        'default' => 'rsipc',
        'connections' => [
            'rsipc' => ['driver' => 'rsipc', 'backend' => $dsn, 'block_for' => 1, 'retry_after' => 1],
            'redis' => ['driver' => 'redis', 'queue' => 'default', 'block_for' => 1, 'retry_after' => 1],
        ],
        'batching' => ['database' => 'sqlite', 'table' => 'job_batches'],
        'failed' => ['driver' => 'database-uuids', 'database' => 'sqlite', 'table' => 'failed_jobs'],
    ],
    'database' => [
        'default' => 'sqlite',
        'connections' => ['sqlite' => ['driver' => 'sqlite', 'database' => "$folder/database.sqlite", 'prefix' => '']],
        'redis' => [
            'client' => extension_loaded('redis') ? 'phpredis' : 'predis',
            'options' => ['prefix' => laravelRedisPrefix($dsn)],
            // No server is there until a test names its own.
            'default' => ['host' => '127.0.0.1', 'port' => -1],
        ],
    ],
    'session' => [
        'driver' => 'rsipc',
        'lifetime' => 120,
        'cookie' => 'shop_session',
        'lottery' => [0, 100],
        'expire_on_close' => false,
        'path' => '/',
        'domain' => null,
        'secure' => false,
    ],
    'logging' => [
        'default' => 'file',
        'channels' => ['file' => ['driver' => 'single', 'path' => "$folder/log"]],
    ],
    'view' => ['paths' => ["$folder/views"], 'compiled' => "$folder/views"],
];
