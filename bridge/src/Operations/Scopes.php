<?php

declare(strict_types=1);

namespace RsIpc\Operations;

/** @internal The namespaces that an operator looks at. */
interface Scopes
{
    /** @return list<Scope> */
    public function all(): array;
}
