<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\Operations\Jobs;
use RsIpc\Operations\OneScope;
use RsIpc\Operations\Scope;
use RsIpc\Operations\Scopes;
use RuntimeException;
use SensitiveParameter;
use Symfony\Component\Console\Input\InputOption;
use ValueError;

/** @internal A command of `rsipc` that artisan and bin/console have too, there for the application's namespaces. */
abstract class ScopedCommand extends Command
{
    /** By their names under `rsipc`. */
    public const ALL = [
        'status' => Commands\Status::class,
        'doctor' => Commands\Doctor::class,
        'metrics' => Commands\Metrics::class,
        'unlock' => Commands\Unlock::class,
        'jobs' => Commands\ListJobs::class,
        'failed' => Commands\Failed::class,
        'requeue' => Commands\Requeue::class,
        'cancel' => Commands\Cancel::class,
        'forget' => Commands\Forget::class,
        'pause' => Commands\Pause::class,
        'resume' => Commands\Resume::class,
    ];

    final public function __construct(private readonly ?Scopes $ofApplication = null)
    {
        parent::__construct();
        if ($ofApplication !== null) {
            $this->setName("rsipc:{$this->getName()}")
                ->addOption('only', null, InputOption::VALUE_REQUIRED, 'Only the namespace of this store or connection')
                ->addOption('json', null, InputOption::VALUE_NONE, 'Answer in JSON');
        }
    }

    /** @return list<self> */
    public static function all(?Scopes $ofApplication = null): array
    {
        $commands = [];
        foreach (self::ALL as $class) {
            // @mago-expect analysis:ambiguous-instantiation-target (they share a final constructor)
            $commands[] = new $class($ofApplication);
        }
        return $commands;
    }

    /** @param non-empty-list<Scope> $scopes */
    abstract protected function work(Arguments $arguments, Answer $answer, array $scopes): int;

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        // A list of all locks or ids is as long as it is, and an operator needs it most when it is long.
        ini_set('memory_limit', '-1');
        $scopes = ($this->ofApplication ?? new OneScope($backend))->all();
        if ($scopes === []) {
            throw new RuntimeException('No setting of this application uses rsipc.');
        }
        $only = $this->isInApplication() ? $arguments->option('only') : null;
        $isMeant = static fn (Scope $scope): bool => $only === null
            || preg_match('/(^|[ .])' . preg_quote($only, '/') . '($|[,.])/', $scope->label) === 1;
        $meant = array_values(array_filter($scopes, $isMeant));
        return $meant === []
            ? throw new ValueError('--only takes one of ' . implode(', ', array_column($scopes, 'label')))
            : $this->work($arguments, $answer, $meant);
    }

    protected function backend(Arguments $arguments): string
    {
        return $this->isInApplication() ? '' : parent::backend($arguments);
    }

    protected function isInApplication(): bool
    {
        return $this->ofApplication !== null;
    }

    protected function addQueueOption(): static
    {
        $many = InputOption::VALUE_REQUIRED | InputOption::VALUE_IS_ARRAY;
        return $this->addOption('queue', null, $many, 'A queue to ask about, on a broker that cannot list them');
    }

    /** @param non-empty-list<Scope> $scopes */
    protected static function jobs(array $scopes, string $queue): Jobs
    {
        // A namespace that has only caches may be out of reach, and must not be in the way.
        $scopes = array_values(array_filter($scopes, static fn (Scope $it): bool => $it->conventions->queues !== []))
            ?: $scopes;
        $hasIt = static fn (Scope $scope): bool => $scope->has('queue') && $scope->queuesNamed($queue) !== [];
        $found = count($scopes) === 1 ? $scopes : array_values(array_filter($scopes, $hasIt));
        if (count($found) > 1) {
            throw self::ambiguous("the queue \"$queue\"", $found);
        }
        return ($found[0] ?? $scopes[0])->jobs($queue);
    }

    /** @param list<Scope> $scopes */
    protected static function ambiguous(string $what, array $scopes): ValueError
    {
        $settings = implode('; ', array_column($scopes, 'label'));
        return new ValueError("Several namespaces have $what. Choose with --only, from: $settings");
    }
}
