--TEST--
Passwords, the manual's ACL rules and certificates are checked, and no password is shown
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

ini_set('zend.exception_ignore_args', '0');
$password = 'se/cr@t:?#% word';
$server = RedisServer::start();
preg_match('/^ACL SETUSER app on >\S+ (.*?)\n```/ms', file_get_contents(__DIR__ . '/../../docs/redis.md'), $match);
$server->command('ACL', 'SETUSER', 'app', 'on', ">$password", ...preg_split('/\s+/', $match[1]));
$server->command('CONFIG', 'SET', 'requirepass', $password);
$as = fn (string $user, string $password) => "redis://$user:" . rawurlencode($password) . "@{$server->address()}/1";

useEveryPrimitive($as('app', $password) . redisOptions());
assertSame([], $server->command('ACL', 'LOG'));
// Some commands are on paths that no short run takes.
$source = new RecursiveIteratorIterator(new RecursiveDirectoryIterator(__DIR__ . '/../../core/src/backend/redis'));
$lua = implode(array_map(file_get_contents(...), preg_grep('/\.lua$/', array_keys(iterator_to_array($source)))));
preg_match_all("/redis\.p?call\(\s*'(\w+)'/", $lua, $called);
preg_match_all('/\+(\w+)/', $match[1], $allowed);
assertTrue(in_array('ZADD', $called[1], true));
assertSame([], array_diff(array_unique(array_map(strtolower(...), $called[1])), $allowed[1]));
assertTrue(canAcquire($as('', $password), 'job'));
// A lone word is a password. As a user name it would be in the server's log.
assertTrue(canAcquire('redis://' . rawurlencode($password) . "@{$server->address()}", 'job'));
assertThrows(RsBackendException::class, fn () => canAcquire("redis://hunter2@{$server->address()}", 'job'), 'password');
assertFalse(str_contains(json_encode($server->command('ACL', 'LOG')), 'hunter2'));
$server->command('ACL', 'SETUSER', 'open', 'on', 'nopass', '~*', '+@all');
assertTrue(canAcquire($as('open', ''), 'job'));
foreach (firstCalls("redis://{$server->address()}") as $call) {
    assertThrows(RsBackendException::class, $call, 'needs a password');
}
assertThrows(RsBackendException::class, fn () => canAcquire($as('app', $password) . '?prefix=other:', 'job'), 'NOPERM');

$wrong = $as('app', 'hunter2');
foreach (firstCalls($wrong) as $call) {
    $message = assertThrows(RsBackendException::class, $call, 'password')->getMessage();
    assertFalse(str_contains($message, 'hunter2'));
}
ob_start();
var_dump(new RsLock('job', backend: $wrong), new RsSemaphore('job', backend: $wrong));
var_dump(new RsSharedTable('cache', backend: $wrong), new RsQueue('mail', backend: $wrong));
foreach ([$wrong, "$wrong?lease=x", "$wrong?unknown=1", "$wrong/x", 'redis://app:hunter2/x@host:y'] as $dsn) {
    try {
        new RsAtomic('visits', backend: $dsn);
        fail('no exception');
    } catch (RsBackendException | ValueError $refusal) {
        var_dump($refusal);
    }
}
assertFalse(str_contains(ob_get_clean(), 'hunter2'));

[$tls, $files] = startTlsRedis();
$over = fn (array $options) => fn () => canAcquire("rediss://{$tls->address()}" . redisOptions($options), 'job');
assertTrue($over($files + ['tls_name' => 'redis.test'])());
assertThrows(RsBackendException::class, $over($files + ['tls_name' => 'other.test']), 'certificate');
assertThrows(RsBackendException::class, $over(array_diff_key($files, ['tls_ca' => 0])), 'certificate');
assertThrows(RsBackendException::class, $over(['tls_ca' => $files['tls_ca']]));
assertThrows(RsBackendException::class, $over(['tls_ca' => tempPath()]), 'tls_ca');
echo "ok\n";
?>
--EXPECT--
ok
