<?php

declare(strict_types=1);

use RsIpc\Tests\Child;

/**
 * As spawn(), in a PHP that loads the released commit's own build in place of this one.
 *
 * @param array<string, string> $ini
 */
function spawnReleased(Closure $body, array $ini = []): Child
{
    $library = getenv('RSIPC_RELEASED') ?: fail('the test lacks skipUnlessReleased()');
    $environment = withoutExtension();
    file_put_contents("{$environment['PHP_INI_SCAN_DIR']}/90-rsipc.ini", "extension=\"$library\"\n");
    return spawn($body, $ini, env: $environment);
}

/** For --SKIPIF--. scripts/test looks for this name to know whether to build that commit. */
function skipUnlessReleased(): void
{
    if (!getenv('RSIPC_RELEASED')) {
        exit('skip needs the released build, which is made only for the default PHP of a git checkout');
    }
}
