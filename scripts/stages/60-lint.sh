# Formatting and static analysis.

lint_rustfmt() {
    cargo fmt --all --check
}

lint_clippy() {
    cargo clippy --locked --workspace --all-targets -- -D warnings &&
        cargo clippy --locked --no-default-features -- -D warnings &&
        cargo clippy --locked --package rsipc-proof --package rsipc-fuzz --features rsipc-fuzz/targets -- -D warnings
}

lint_phpcs() {
    local script status=0
    phpcs -q || status=1
    # phpcs passes over a file with no extension, even one that it is given by name.
    while read -r script; do
        phpcs -q --stdin-path="$script.php" - <"$script" || status=1
    done < <(find . \( -name .git -o -name target -o -name vendor \) -prune -o -type f ! -name '*.*' \
        -exec awk '/^#!.*php/ { print FILENAME } { nextfile }' {} +)
    return $status
}

lint_mago() {
    MAGO_LOG=warn mago analyze --minimum-fail-level warning
}

scripts/setup --lint
end_of_builds lint_clippy
(($#)) || set -- rustfmt clippy phpcs mago
for linter; do
    check "lint_$linter"
done
