<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Container\Container;
use Illuminate\Support\Arr;
use SensitiveParameterValue;

/**
 * This application as it is installed: whose it is, and how to know it again.
 *
 * @internal
 */
final class Installation
{
    public readonly string $folder;
    public readonly string $storage;
    private readonly string $environment;
    private readonly SensitiveParameterValue $keys;

    public function __construct(Container $app)
    {
        $config = Services::get($app, Config::class);
        $this->folder = (string) $app->make('path.base');
        $this->storage = (string) $app->make('path.storage');
        $this->environment = (string) $config->get('app.env');
        $keys = [$config->get('app.key'), ...Arr::wrap($config->get('app.previous_keys'))];
        $this->keys = new SensitiveParameterValue(array_filter($keys));
    }

    /**
     * Two installations with one of these in common are one application. A new release or another machine keeps
     * the key, and a new key keeps the folders.
     *
     * @return list<string>
     */
    public function fingerprints(): array
    {
        $host = (string) gethostname();
        $traits = [
            "storage $host " . (realpath($this->storage) ?: $this->storage),
            "folder $host " . (string) preg_replace('#/releases/[^/]+$#', '/releases', $this->folder),
        ];
        foreach (Arr::wrap($this->keys->getValue()) as $key) {
            $traits[] = "key $this->environment " . (string) $key;
        }
        return array_map(static fn (string $trait): string => hash('sha256', "rsipc $trait"), $traits);
    }
}
