# Shared by the project's scripts. Sourcing it moves to the root of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD

# rustup and `cargo install` put programs here, and a new shell may not know that yet.
# Any change to PATH makes cargo generate the PHP bindings again.
cargo_bin=${CARGO_HOME:-$HOME/.cargo}/bin
[[ :$PATH: == *:$cargo_bin:* ]] || PATH=$cargo_bin:$PATH
php=${PHP:-php}

die() {
    echo "$(basename "$0"): $*" >&2
    exit 2
}

# Prints the comment at the top of the running script.
usage() {
    sed -n '2,/^$/s/^# \?//p' "$root/$1"
}

# Makes $scratch, which goes when the script ends. Tests that change user must be able to enter it.
make_scratch() {
    scratch=$(mktemp -d -t rsipc.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    chmod 755 "$scratch"
    export TMPDIR=$scratch
}

# build_extension debug|release: exports RSIPC_EXTENSION, building it unless the caller named one.
build_extension() {
    if [[ -z ${RSIPC_EXTENSION:-} ]]; then
        cargo build --locked --profile "${1/debug/dev}" >&2
        export RSIPC_EXTENSION=${CARGO_TARGET_DIR:-$root/target}/$1/librsipc.so
    fi
    [[ -f $RSIPC_EXTENSION ]] || die "RSIPC_EXTENSION names no file: $RSIPC_EXTENSION"
}

# Makes every PHP started from here on, FPM too, load RSIPC_EXTENSION in place of an installed rsipc.
load_extension() {
    local settings file
    settings=$(mktemp -d "$scratch/ini.XXXXXX")
    while read -r file; do
        [[ -z $file || $(basename "$file") == *rsipc* ]] || cp "$file" "$settings"
    done < <("$php" -r 'echo str_replace(",", "", (string) php_ini_scanned_files());')
    echo "extension=\"$(realpath "$RSIPC_EXTENSION")\"" >"$settings/90-rsipc.ini"
    export PHP_INI_SCAN_DIR=$settings
    "$php" --ri rsipc >/dev/null || die "$php cannot load $RSIPC_EXTENSION"
}

# use_suite deb|deb-src SUITE: points other_apt at another Debian release. It needs $scratch.
use_suite() {
    local archive
    archive=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | tail -1)
    [[ -n $archive ]] || die "apt knows no Debian archive: run apt-get update"
    echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive $2 main" >"$scratch/suite.list"
    mkdir -p "$scratch"/{lists/,}partial
    other_apt update
}

# An apt that knows only that suite and believes that nothing is installed.
other_apt() {
    apt-get -qq -y -o Dir::Etc::SourceList="$scratch/suite.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$scratch/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$scratch" \
        -o Dir::Cache::Archives="$scratch" -o Acquire::Languages=none -o APT::Update::Error-Mode=any "$@"
}

# A relative path is the caller's, not the checkout's.
if [[ ${RSIPC_EXTENSION:-} == [^/]* ]]; then
    RSIPC_EXTENSION=$OLDPWD/$RSIPC_EXTENSION
fi
