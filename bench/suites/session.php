<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;

return static function (): Generator {
    // In processes of their own, since PHP starts no session once it has printed something.
    $loopOf = static function (array $settings): Closure {
        /** @var array<string, string> $settings */
        $child = spawn(static function (): void {
            session_id('visitor');
            while ($n = (int) hear()) {
                for ($i = 0; $i < $n; $i++) {
                    session_start();
                    $_SESSION['cart'] ??= str_repeat('x', 500);
                    $_SESSION['turn'] = !($_SESSION['turn'] ?? false);
                    session_write_close();
                }
                say('done');
            }
        }, $settings + ['session.gc_probability' => '0']);
        return static function (int $n) use ($child): void {
            $child->send((string) $n)->expect('done');
        };
    };
    yield Measure::speed(
        'start, change and close a session',
        $loopOf(sessionSettings(shmDsn())),
        'files',
        $loopOf(['session.save_handler' => 'files'] + sessionSettings(tempFolder())),
        Target::times(3),
    );
};
