<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use ArrayObject;
use Closure;
use Illuminate\Contracts\Container\Container;
use Illuminate\Database\DatabaseTransactionsManager;

/**
 * The application's database transactions, if it has a database.
 *
 * @internal
 */
final class Transactions
{
    /** Runs $action at once when none is open. */
    public static function afterCommit(Container $container, Closure $action): void
    {
        if (!$container->bound('db.transactions')) {
            $action();
            return;
        }
        /** @var DatabaseTransactionsManager $transactions */
        $transactions = $container->make('db.transactions');
        $transactions->addCallback($action);
    }

    /** No method tells this in every version of Laravel. */
    public static function areOpen(Container $container): bool
    {
        $probe = new ArrayObject();
        self::afterCommit($container, static fn () => $probe->append(true));
        return count($probe) === 0;
    }
}
