# The .phpt suite again, on conda-forge's PHP 8.5 with Laravel 13 and Symfony 7.

if ! command -v micromamba >/dev/null; then
    [[ ${CI:-} != true ]] || die "PHP 8.5 comes from conda-forge: put micromamba on PATH"
    echo "Skipped: PHP 8.5 comes from conda-forge, which needs micromamba on PATH."
    tally 0 0 1
    exit
fi

home=${CARGO_TARGET_DIR:-$root/target}/php85
[[ -x $home/bin/php ]] || micromamba create --quiet --yes --prefix "$home" --channel conda-forge php=8.5
unpacked=$home/libraries.$(cksum <scripts/unpack-libraries | cut -d" " -f1)
if [[ ! -d $unpacked ]]; then
    scripts/unpack-libraries forky "$home/libraries"
    mkdir "$unpacked"
fi

export PHP=$home/bin/php PHP_CONFIG=$home/bin/php-config PHP_INI_SCAN_DIR=$scratch/php85
php=$PHP
unset RSIPC_EXTENSION
export RSIPC_RELEASED=
mkdir -p "$PHP_INI_SCAN_DIR"
echo "include_path=\".:$home/libraries/usr/share/php\"" >"$PHP_INI_SCAN_DIR/libraries.ini"

# That PHP has no FPM, and the rest of what is left out tests Debian's packages, a server or a browser, not PHP.
(($#)) || set -- $(grep -rLE 'startFpm|examples/|Browser' --include='*.phpt' php-tests | grep -vE '/(install|redis|gearman|amqp)/')
source scripts/stages/30-php.sh "$@"
