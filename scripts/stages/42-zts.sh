# A thread-safe PHP 8.4: the tests of threads, in Apache, and those that work PHP's engine hardest.

home=${CARGO_TARGET_DIR:-$root/target}/zts
[[ -f $home/libphp.so ]] || scripts/build-zts "$home"

export PHP=$home/bin/php PHP_CONFIG=$home/bin/php-config PHP_INI_SCAN_DIR=$scratch/zts
php=$PHP
unset RSIPC_EXTENSION
export RSIPC_RELEASED=
mkdir -p "$PHP_INI_SCAN_DIR"
# After rsipc's own file, since the order of the two must not matter.
echo "extension=session" >"$PHP_INI_SCAN_DIR/session.ini"

if (($# == 0)); then
    # This PHP has no FPM. It is not optimised, so its serializer needs more stack than two tests give it.
    # The tests of volume tell nothing of threads.
    set -- $(grep -rL startFpm --include='*.phpt' php-tests/{atomic,extension,lock,servers,session,table,threads} |
        grep -vE '/(deep-values|refused-values|capacity|many-names|pile)\.')
    tally 0 0 2
fi
export RSIPC_TEST_BACKENDS=${RSIPC_TEST_BACKENDS:-shm}
source scripts/stages/30-php.sh "$@"
