<?php

declare(strict_types=1);

namespace RsIpc\Operations;

use RsIpc\Support\Dsn;
use SensitiveParameter;

/** @internal The whole of one namespace, with no application to explain its names. */
final class OneScope implements Scopes
{
    private readonly Scope $scope;

    /** @param list<string> $queues for a broker that cannot list them */
    public function __construct(#[SensitiveParameter] string $dsn, array $queues = [])
    {
        $this->scope = new Scope(Dsn::from($dsn), '', new Conventions($queues), mayFollowIni: true);
    }

    public function all(): array
    {
        return [$this->scope];
    }
}
