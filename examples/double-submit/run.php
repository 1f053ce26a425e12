<?php

/*
 * Submits one order 50 times at once to a real php-fpm, without a lock and with one, then kills a holder.
 *
 *     php examples/double-submit/run.php        with rsipc installed, or RSIPC_EXTENSION=path/to/librsipc.so
 */

declare(strict_types=1);

namespace RsIpc\Examples\DoubleSubmit;

require __DIR__ . '/Server.php';

// Ctrl-C must still remove the server's folder.
pcntl_async_signals(true);
pcntl_signal(SIGINT, static fn (): never => exit(130));
pcntl_signal(SIGTERM, static fn (): never => exit(143));

$submissions = 50;
$server = new Server(workers: $submissions);
echo "php-fpm is running with $submissions workers.\n";

$submitAtOnce = static function (int $order, bool $lock) use ($server, $submissions): int {
    $query = ['order' => $order, 'lock' => (int) $lock];
    $pending = [];
    for ($i = 0; $i < $submissions; $i++) {
        $pending[] = $server->send('submit.php', $query);
    }
    $answers = [];
    foreach ($pending as $awaitAnswer) {
        $answer = $awaitAnswer();
        $answers[$answer] = ($answers[$answer] ?? 0) + 1;
    }
    ksort($answers);
    foreach ($answers as $answer => $count) {
        printf("  %2d × %s\n", $count, $answer);
    }
    return count(array_keys(file($server->ledger, FILE_IGNORE_NEW_LINES) ?: [], (string) $order, true));
};

echo "\n1. $submissions submissions of one order, without a lock\n";
$unlocked = $submitAtOnce(order: 1, lock: false);
echo "  Times the customer was charged: $unlocked\n";

echo "\n2. $submissions submissions of one order, under RsLock\n";
$locked = $submitAtOnce(order: 2, lock: true);
echo "  Times the customer was charged: $locked\n";

echo "\n3. A worker dies while it holds the lock\n";
$holder = $server->send('hang.php', ['order' => 3])();
if (!ctype_digit($holder)) {
    fwrite(STDERR, "hang.php failed: $holder\n");
    exit(1);
}
echo "  Worker $holder holds the lock, and hangs.\n";
$waiter = $server->send('wait.php', ['order' => 3]);
usleep(300_000);
$killedAt = microtime(true);
posix_kill((int) $holder, SIGKILL);
$heldAt = $waiter();
if (!is_numeric($heldAt) || (float) $heldAt < $killedAt) {
    fwrite(STDERR, "wait.php did not wait for the lock and get it: $heldAt\n");
    exit(1);
}
$delay = (float) $heldAt - $killedAt;
printf("  SIGKILL. The request that was waiting held the lock %.1f ms later.\n", $delay * 1000);

exit($locked === 1 ? 0 : 1);
