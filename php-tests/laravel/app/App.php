<?php

declare(strict_types=1);

namespace RsIpc\Tests\Laravel;

use Illuminate\Contracts\Console\Kernel as ConsoleKernel;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Http\Kernel as HttpKernel;
use Illuminate\Foundation\Application;
use Illuminate\Http\Request;
use RsIpc\Tests\Child;
use RsIpc\Tests\RedisServer;
use Symfony\Component\Console\Input\ArgvInput;
use Symfony\Component\Console\Output\ConsoleOutput;

/** A Laravel application in a temporary folder. A closure for another process may capture it. */
final class App
{
    public readonly string $folder;

    /** @param array<string, mixed> $changes to config.php, by dotted key */
    public function __construct(string $dsn, array $changes = [], ?string $folder = null)
    {
        $this->folder = $folder ?? tempFolder();
        foreach (['config', 'bootstrap/cache', 'vendor/composer', 'storage/framework', 'views'] as $folder) {
            mkdir("$this->folder/$folder", recursive: true);
        }
        $config = (require __DIR__ . '/config.php')($dsn, $this->folder);
        foreach ($changes as $key => $value) {
            $config = array_replace_recursive($config, array_reduce(
                array_reverse(explode('.', $key)),
                fn (mixed $inner, string $part) => [$part => $inner],
                $value,
            ));
        }
        foreach ($config as $name => $values) {
            file_put_contents("$this->folder/config/$name.php", '<?php return ' . var_export($values, true) . ';');
        }

        // Nothing names our provider but this, which is what Composer leaves for package discovery.
        $package = file_get_contents(__DIR__ . '/../../../bridge/composer.json');
        file_put_contents("$this->folder/vendor/composer/installed.json", "{\"packages\": [$package]}");
        touch("$this->folder/database.sqlite");
        file_put_contents("$this->folder/artisan", sprintf(
            '<?php require %s; exit(unserialize(%s)->runArtisan());',
            var_export(__DIR__ . '/../../support/bootstrap.php', true),
            var_export(serialize($this), true),
        ));
    }

    /** The same application with Laravel's own Redis drivers. */
    public static function stock(RedisServer $server, array $changes = []): self
    {
        $changes += ['cache.default' => 'redis', 'queue.default' => 'redis'];
        return new self($server->dsn(), $changes + ['database.redis.default.port' => $server->port]);
    }

    /** Boots it in this process, whose facades then lead to it. */
    public function boot(): Application
    {
        $app = $this->create();
        $app->make(ConsoleKernel::class)->bootstrap();
        set_exception_handler(reportFailure(...));
        return $app;
    }

    /** In a process that has booted it. */
    public static function createFailedJobsTable(): void
    {
        $columns = 'id integer primary key, uuid unique, connection, queue, payload, exception, failed_at';
        app('db')->statement("create table failed_jobs ($columns)");
    }

    /** In a process that has booted it. */
    public static function createBatchesTable(): void
    {
        $columns = 'id, name, total_jobs, pending_jobs, failed_jobs, failed_job_ids, options, cancelled_at';
        app('db')->statement("create table job_batches ($columns, created_at, finished_at)");
    }

    /** @return list<string> the labels of the TalkingJobs that are ready, which this takes and deletes */
    public static function drain(?string $queue = null): array
    {
        for ($labels = []; $job = app('queue')->pop($queue); $job->delete()) {
            $labels[] = unserialize($job->payload()['data']['command'])->label;
        }
        return $labels;
    }

    public function artisan(string ...$words): Child
    {
        return new Child([PHP_BINARY, "$this->folder/artisan", '--quiet', ...$words]);
    }

    public function worker(string ...$options): Child
    {
        return $this->artisan('queue:work', '--sleep=0', '--tries=0', ...$options);
    }

    public function runArtisan(): int
    {
        $kernel = $this->create()->make(ConsoleKernel::class);
        $input = new ArgvInput();
        $status = $kernel->handle($input, new ConsoleOutput());
        $kernel->terminate($input, $status);
        return $status;
    }

    /** In a process that has booted it: as `artisan config:cache`. */
    public function cacheConfig(): void
    {
        file_put_contents(app()->getCachedConfigPath(), '<?php return ' . var_export(config()->all(), true) . ';');
    }

    /** Answers FPM's request, as public/index.php does. */
    public function serve(callable $defineRoutes): void
    {
        $app = $this->create();
        $app->booted($defineRoutes);
        $kernel = $app->make(HttpKernel::class);
        $response = $kernel->handle($request = Request::capture())->send();
        $kernel->terminate($request, $response);
    }

    private function create(): Application
    {
        loadLibraries('Illuminate');
        $app = new Application($this->folder);
        if (method_exists($app, 'dontMergeFrameworkConfiguration')) {
            $app->dontMergeFrameworkConfiguration();
        }
        $app->singleton(ConsoleKernel::class, Kernel::class);
        $app->singleton(HttpKernel::class, \Illuminate\Foundation\Http\Kernel::class);
        $app->singleton(ExceptionHandler::class, \Illuminate\Foundation\Exceptions\Handler::class);
        return $app;
    }
}
