--TEST--
The .deb enables the extension for the CLI and FPM, and leaves nothing when purged
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';
if (!str_starts_with(PHP_EXTENSION_DIR, '/usr/lib/php/')) {
    exit("skip needs Debian's PHP");
}
skipUnlessRuns('grep -qw overlay /proc/filesystems && unshare --mount mount -t tmpfs none /tmp');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$folder = tempFolder();
preg_match('~/\S*rsipc\.so$~m', file_get_contents('/proc/self/maps'), $library);
$package = trim(runCommand(
    [__DIR__ . '/../../scripts/package', 'deb', $folder],
    env: ['RSIPC_EXTENSION' => $library[0], 'PHP' => PHP_BINARY],
));

// dpkg writes to overlays that only this shell sees, and runs no trigger, so the machine's own PHP is not touched.
$script = <<<'SH'
    set -e
    package=$1 layers=$2 series=$3
    unset PHP_INI_SCAN_DIR
    mount -t tmpfs none $layers
    for place in /etc /usr /var/lib /var/log; do
        mkdir -p $layers$place/upper $layers$place/work
        mount -t overlay none -o lowerdir=$place,upperdir=$layers$place/upper,workdir=$layers$place/work $place
    done
    rm -rf /var/lib/rsipc
    report() {
        echo "$1: CLI $(php$series -m | grep -c rsipc), FPM $(php-fpm$series -m | grep -c rsipc)"
    }

    dpkg --no-triggers --install $package >/dev/null
    report installed
    stat -c 'data folder %a %U' /var/lib/rsipc
    dpkg-query -W -f 'FPM restarts for ${Triggers-Pending}\n' php$series-fpm | xargs
    dpkg --no-triggers --remove php$series-rsipc >/dev/null
    report removed
    dpkg --no-triggers --install $package >/dev/null
    report 'installed again'
    dpkg --no-triggers --purge php$series-rsipc >/dev/null
    find /etc/php /usr/lib/php /var/lib/php -name '*rsipc*'
    test ! -e /var/lib/rsipc
    SH;
$series = PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
assertSame(
    <<<TEXT
        installed: CLI 1, FPM 1
        data folder 1777 root
        FPM restarts for /etc/php/$series/fpm/conf.d
        removed: CLI 0, FPM 0
        installed again: CLI 1, FPM 1

        TEXT,
    runCommand(['unshare', '--mount', 'sh', '-c', $script, 'sh', $package, tempFolder(), $series]),
);
echo "ok\n";
?>
--EXPECT--
ok
