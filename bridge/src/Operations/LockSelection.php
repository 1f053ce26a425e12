<?php

declare(strict_types=1);

namespace RsIpc\Operations;

use RsLock;

/**
 * Which locks an operator means to end, of many. A lock counts only if every hold on it fits.
 *
 * @internal
 * @psalm-import-type Holder from Scope
 */
final class LockSelection
{
    /** @param list<string> $prefixes of which a name or its label must have one */
    public function __construct(
        private readonly array $prefixes,
        private readonly ?float $leastAge,
        private readonly bool $onlyDetached,
    ) {
    }

    /** @return list<string> */
    public function namesIn(Scope $scope): array
    {
        $names = [];
        foreach ($this->prefixes as $prefix) {
            foreach ($scope->inspect($prefix)['locks'] as $lock) {
                $hasPrefix = str_starts_with($lock['label'], $prefix) || str_starts_with($lock['name'], $prefix);
                if ($hasPrefix && $this->fit($lock['holders'])) {
                    $names[$lock['name']] = $lock['name'];
                }
            }
        }
        return array_values($names);
    }

    /** The lock may have passed to another since it was listed, whose hold must stay unless it fits too. */
    public function unlock(Scope $scope, string $name): bool
    {
        $dsn = $scope->dsn()->reveal();
        $lock = new RsLock($name, backend: $dsn);
        $holders = $lock->holders();
        if (!$this->fit($holders)) {
            return false;
        }
        // Unlike force, this cannot hit a hold that begins just now.
        return count($holders) === 1 && $holders[0]['detached'] && (string) $holders[0]['owner'] !== ''
            ? (new RsLock($name, detached: true, owner: $holders[0]['owner'], backend: $dsn))->release()
            : $lock->forceRelease();
    }

    /** @param list<Holder> $holders */
    private function fit(array $holders): bool
    {
        foreach ($holders as ['age' => $age, 'detached' => $isDetached]) {
            $isTooYoung = $this->leastAge !== null && ($age === null || $age < $this->leastAge);
            if ($isTooYoung || ($this->onlyDetached && !$isDetached)) {
                return false;
            }
        }
        return $holders !== [];
    }
}
