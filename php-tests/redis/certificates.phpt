--TEST--
A certificate that the user names is trusted, and any other is told what it lacks
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$in = tempFolder();
$openssl = fn (string $words) => runCommand(['openssl', ...explode(' ', $words)], $in);
$newKey = '-nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1';
$openssl("req -x509 $newKey -subj /CN=authority -keyout ca.key -out ca.pem");
$openssl("req -x509 $newKey -subj /CN=localhost -keyout self-signed.key -out self-signed.pem");
// As Redis's utils/gen-test-certs.sh makes them: one with no extensions, and one with no subjectAltName.
$openssl('req -new -nodes -newkey rsa:2048 -subj /CN=Generic-cert -keyout bare.key -out request');
$version1 = str_contains($openssl('req -help'), '-x509v1') ? '-x509v1 -config /dev/null' : null;
$sign = '-CA ca.pem -CAkey ca.key -in request';
$openssl($version1 ? "req $version1 -key bare.key $sign -out bare.pem" : "x509 -req $sign -out bare.pem");
file_put_contents("$in/extensions", "keyUsage = digitalSignature, keyEncipherment\nnsCertType = server\n");
$openssl("x509 -req $sign -extfile extensions -out nameless.pem");
copy("$in/bare.key", "$in/nameless.key");

$client = ['tls_cert' => "$in/bare.pem", 'tls_key' => "$in/bare.key"];
foreach (['self-signed' => 'self-signed', 'bare' => 'version 1', 'nameless' => 'no subjectAltName'] as $name => $lack) {
    foreach (['TLSv1.2', 'TLSv1.3'] as $protocol) {
        $server = RedisServer::start(
            'port 0',
            'tls-port {port}',
            "tls-protocols $protocol",
            "tls-ca-cert-file $in/ca.pem",
            "tls-cert-file $in/$name.pem",
            "tls-key-file $in/$name.key",
        );
        $over = fn (array $options, string $scheme = 'rediss') => fn () => canAcquire(
            "$scheme://{$server->address()}" . redisOptions($options + $client),
            'job',
        );
        assertThrows(RsBackendException::class, $over(['tls_ca' => "$in/ca.pem"]), $lack, 'tls_ca');
        assertThrows(RsBackendException::class, $over([]), 'certificate', 'tls_ca');
        assertTrue($over(['tls_ca' => "$in/$name.pem"], 'valkeys')());
        assertTrue($over(['tls_verify' => 0], 'tls')());
    }
}

// Another certificate for the same key and subject is not the one that was named.
assertThrows(RsBackendException::class, $over(['tls_ca' => "$in/bare.pem"]), 'not signed by a trusted');
assertThrows(RsBackendException::class, $over(['tls_verify' => 0, 'tls_key' => "$in/ca.key"]), 'not the key');
assertThrows(ValueError::class, $over(['tls_verify' => 0, 'tls_ca' => "$in/ca.pem"]), 'tls_verify');
echo "ok\n";
?>
--EXPECT--
ok
