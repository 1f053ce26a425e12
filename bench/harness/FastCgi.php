<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use RsIpc\Tests\Fpm;

/** Requests on one open connection, as a web server makes them. Starting cgi-fcgi takes longer than a request. */
final class FastCgi
{
    private const BEGIN = 1;
    private const END = 3;
    private const PARAMETERS = 4;
    private const INPUT = 5;
    private const AS_RESPONDER_AND_KEEP_OPEN = "\0\1\1\0\0\0\0\0";

    /**
     * @param string $code must print "done" and nothing else
     * @return Closure(int): void makes that many requests
     */
    public static function requests(Fpm $fpm, string $code): Closure
    {
        $script = tempFolder() . '/index.php';
        file_put_contents($script, "<?php $code");
        $parameters = '';
        foreach (['REQUEST_METHOD' => 'GET', 'SCRIPT_FILENAME' => $script] as $name => $value) {
            $parameters .= pack('NN', strlen($name) | 1 << 31, strlen($value) | 1 << 31) . $name . $value;
        }
        $record = static fn (int $type, string $body): string => pack('CCnnxx', 1, $type, 1, strlen($body)) . $body;
        $request = $record(self::BEGIN, self::AS_RESPONDER_AND_KEEP_OPEN) . $record(self::PARAMETERS, $parameters)
            . $record(self::PARAMETERS, '') . $record(self::INPUT, '');
        $end = substr($record(self::END, '8 bytes.'), 0, 8);

        return static function (int $n) use ($fpm, $request, $end): void {
            $socket = stream_socket_client("unix://{$fpm->socket()}") ?: fail('cannot reach FPM');
            for ($i = 0; $i < $n; $i++) {
                fwrite($socket, $request);
                for ($reply = ''; substr($reply, -16, 8) !== $end;) {
                    $reply .= fread($socket, 8192) ?: fail("FPM left: $reply");
                }
                assertContains("\r\n\r\ndone", $reply);
            }
        };
    }
}
