--TEST--
sysv:// leaves no sets behind, steps round foreign ones, and says what it cannot do
--EXTENSIONS--
sysvsem
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = sysvDsn();
foreach (range(1, 300) as $number) {
    (new RsSemaphore("name $number", backend: $dsn))->synchronized(fn () => null);
}
assertSame([], sysvSetsOf($dsn));

// Removing a set ends its holds. The holder is told, and a waiter follows it in a new one.
$holder = spawnPermitHolder($dsn, 'pool', 1);
$waiter = spawnPermitWaiter($dsn, 'pool', 1);
awaitWaiters($dsn, 'pool', 1, 'semaphores');
$key = array_key_first($sets = sysvSetsOf($dsn));
runCommand(['ipcrm', '-s', "$sets[$key]"]);
assertContains('was removed while in use', $holder->send()->line());
assertFalse($holder->result());
assertTrue($waiter->expect('held')->send()->result());

// Another program has the name's first key, and gives it up while the name is in use.
$foreign = sem_get($key);
$holder = spawnPermitHolder($dsn, 'pool', 1);
assertTrue(sem_acquire($foreign, true) && sem_remove($foreign));
$semaphore = new RsSemaphore('pool', backend: $dsn);
assertFalse($semaphore->tryAcquire());
$holder->kill();
assertTrue($semaphore->tryAcquire() && $semaphore->release());
assertSame([], sysvSetsOf($dsn));

$refused = [
    fn () => new RsLock('pool', backend: $dsn),
    fn () => new RsSemaphore('pool', ttl: 1, backend: $dsn),
    fn () => new RsSemaphore('pool', detached: true, backend: $dsn),
    fn () => (new RsSemaphore('pool', 32768, backend: $dsn))->synchronized(fn () => null),
    fn () => new RsSemaphore('pool', backend: flockDsn()),
];
foreach ($refused as $action) {
    assertThrows(RsUnsupportedException::class, $action, 'shm://', 'redis://');
}
echo "ok\n";
?>
--EXPECT--
ok
