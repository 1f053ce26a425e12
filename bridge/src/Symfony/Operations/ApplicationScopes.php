<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Operations;

use Psr\Container\ContainerInterface;
use RsIpc\Operations\Scope;
use RsIpc\Operations\Scopes;
use RsIpc\Support\Dsn;
use RsIpc\Symfony\Backends;
use RsIpc\Symfony\Messenger\Connection;
use SensitiveParameter;
use SensitiveParameterValue;

/**
 * The namespaces of the application's locks, semaphores, caches, sessions and transports.
 *
 * @internal
 * @psalm-type Setting = array{
 *     setting: string, dsn: mixed, isOurs?: true, isSpare?: true, transport?: string, queue?: mixed, isFailure?: bool,
 * }
 */
final class ApplicationScopes implements Scopes
{
    private readonly SensitiveParameterValue $settings;

    /** @param list<Setting> $settings all that may have one of our DSNs, which is known only at run time */
    public function __construct(
        private readonly Backends $backends,
        #[SensitiveParameter] array $settings,
        private readonly ContainerInterface $failureTransports,
    ) {
        $this->settings = new SensitiveParameterValue($settings);
    }

    public function all(): array
    {
        [$groups, $dsns, $foreign] = [[], [], []];
        /** @var list<Setting> $settings */
        $settings = $this->settings->getValue();
        foreach ($settings as $setting) {
            if (!isset($setting['isOurs']) && !Backends::isOurs($setting['dsn'])) {
                array_push($foreign, ...($setting['isFailure'] ?? false) ? [$setting['transport'] ?? ''] : []);
                continue;
            }
            [$text, $options] = Backends::takeOptions((string) $setting['dsn'], [...Connection::OPTIONS, 'detached']);
            $backend = $this->backends->get($text, $setting['setting']);
            $location = $backend->attempt(static fn (): string => rsipc_namespace($backend->reveal())['location']);
            $key = "$location\0{$backend->dsn->option('lock_prefix')}";
            $dsns[$key] ??= Dsn::from($backend->reveal());
            $groups[$key][] = [
                'queue' => (string) ($options['queue_name'] ?? $setting['queue'] ?? $setting['transport'] ?? ''),
                'dsn' => null,
                'followsIni' => $this->backends->followsIni($backend),
            ] + $setting;
        }

        [$used, $spare] = [[], []];
        foreach ($groups as $key => $group) {
            $queues = self::queuesOf($group, 'transport');
            // Failure transports that are not ours are counted once, beside the first transports.
            [$here, $foreign] = $queues === [] ? [[], $foreign] : [$foreign, []];
            $failures = self::queuesOf($group, 'isFailure');
            $store = new FailureTransports($dsns[$key], $failures, $here, $this->failureTransports);
            $chosen = array_filter($group, static fn (array $it): bool => !isset($it['isSpare']));
            $label = implode(', ', array_unique(array_column($chosen ?: $group, 'setting')));
            $followsIni = in_array(true, array_column($group, 'followsIni'), true);
            $scope = new Scope($dsns[$key], $label, new Conventions($queues, $store), $followsIni);
            if ($chosen !== [] || $scope->isInUse()) {
                $used[] = $scope;
            } else {
                $spare[] = $scope;
            }
        }
        return $used ?: $spare;
    }

    /**
     * @param list<array<string, mixed>> $settings
     * @return array<array-key, string> the queue of each transport that has this key set
     */
    private static function queuesOf(array $settings, string $key): array
    {
        $having = array_filter($settings, static fn (array $it): bool => ($it[$key] ?? false) !== false);
        /** @var array<array-key, string> */
        return array_column($having, 'queue', 'transport');
    }
}
