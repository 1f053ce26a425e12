<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Container\Container;
use RsIpc\Support\Dsn;
use RsIpc\Support\Extension;
use RsIpc\Support\Owner;
use Throwable;

/**
 * A driver's back end. It is first touched when it is used, since artisan makes drivers that it never uses, and
 * may run where the extension is not installed.
 *
 * @internal
 */
final class Backend
{
    public const INI = "php.ini's rsipc.backend, unless you set RSIPC_BACKEND";

    private ?Dsn $opened = null;

    /**
     * @param string $setting what gave the DSN
     * @param 'cache'|'queue' $driver
     */
    private function __construct(
        public readonly Dsn $configured,
        public readonly string $setting,
        private readonly string $driverSetting,
        private readonly Installation $installation,
        private readonly string $driver,
        private readonly string $prefix,
    ) {
    }

    /**
     * @param 'cache'|'queue' $driver
     * @param string $chosenBy the setting that names the driver
     */
    public static function from(
        Container $app,
        Options $options,
        string $driver,
        string $prefix,
        string $chosenBy,
    ): self {
        $config = Services::get($app, Config::class);
        $shared = trim((string) $config->get('rsipc.backend'));
        $own = trim((string) $options->string('backend'));
        $setting = match (true) {
            $own !== '' && $own !== $shared => $options->key('backend'),
            $shared !== '' => 'RSIPC_BACKEND',
            default => self::INI,
        };
        $dsn = Dsn::from($own ?: $shared);
        // A lock gets the very key that Laravel's Redis store would give it, so the two exclude each other.
        if ($driver === 'cache' && $dsn->hasScheme('redis') && !$dsn->hasOption('lock_prefix')) {
            $dsn = $dsn->withOption('lock_prefix', (string) $config->get('database.redis.options.prefix'));
        }
        return new self($dsn, $setting, $chosenBy, new Installation($app), $driver, $prefix);
    }

    /** As dsn(), but it claims no prefix, and so creates nothing. */
    public function forOperators(): Dsn
    {
        try {
            $dsn = Owner::delegate($this->configured, $this->installation->storage);
            rsipc_namespace($dsn->reveal());
            return $dsn;
        } catch (Throwable $error) {
            throw (new Blame($this->setting))->annotate($error);
        }
    }

    public function dsn(): Dsn
    {
        if ($this->opened !== null) {
            return $this->opened;
        }
        Extension::ensureLoaded("Laravel's rsipc driver, which $this->driverSetting selects,");
        try {
            $dsn = Owner::delegate($this->configured, $this->installation->storage);
            StockPrefix::claim($dsn, $this->installation, $this->driver, $this->prefix);
        } catch (Throwable $error) {
            throw (new Blame($this->setting))->annotate($error);
        }
        return $this->opened = $dsn;
    }
}
