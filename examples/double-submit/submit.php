<?php

/*
 * The page behind the "Pay" button. It accepts an order unless that order has been accepted already.
 */

declare(strict_types=1);

$order = (int) ($_GET['order'] ?? 0);
$ledger = getenv('LEDGER') ?: throw new RuntimeException('LEDGER must name the file of accepted orders');

$submit = static function () use ($order, $ledger): string {
    if (in_array((string) $order, file($ledger, FILE_IGNORE_NEW_LINES) ?: [], true)) {
        return 'already paid';
    }
    usleep(200_000); // Charges the card. Until the next line, other requests see an unpaid order.
    file_put_contents($ledger, "$order\n", FILE_APPEND);
    return 'accepted';
};

if (($_GET['lock'] ?? '1') === '1') {
    $lock = new RsLock("order:$order");
    echo $lock->synchronized($submit, timeout: 30), "\n";
} else {
    echo $submit(), "\n";
}
