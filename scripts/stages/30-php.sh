# The .phpt suite, under PHP's own run-tests.php.

# RabbitMQ has a stage of its own.
(($#)) || set -- $(ls -d php-tests/*/ | grep -v /amqp/)
for path; do
    [[ -e $path ]] || die "no such test or folder: $path"
done

build_for_tests
if [[ ! -v RSIPC_RELEASED && -e .git ]] && grep -rq skipUnlessReleased --include='*.phpt' "$@"; then
    RSIPC_RELEASED=$(scripts/build-released)
    export RSIPC_RELEASED
fi
end_of_builds
load_extension

# Debian keeps it beside the extensions, and PHP's own `make install` under the prefix.
runner=$("$php" -r 'echo current(array_filter(
    [PHP_EXTENSION_DIR . "/build/run-tests.php", dirname(PHP_BINARY, 2) . "/lib/php/build/run-tests.php"],
    "is_file",
));')
[[ -n $runner ]] || die "$php has no run-tests.php: install its development package"

results=$scratch/php.results
status=0
"$php" "$runner" -P -q -j"${jobs:-3}" --show-diff --no-color --no-progress --show-slow 5000 --set-timeout "${TEST_TIMEOUT:-180}" \
    -g FAIL,BORK,WARN,LEAK,SKIP -W "$results" "$@" || status=$?

# What run-tests.php leaves beside a failed test is on the screen already.
while IFS=$'\t' read -r _ test; do
    rm -f "${test%.phpt}".{diff,exp,log,out,php,sh}
done < <(grep -v -e ^PASSED -e ^SKIPPED "$results")

# Anything else is a failure, "passed on retry" included: here that means a race.
tally $(awk '$1 == "PASSED" { p++; next } $1 == "SKIPPED" { s++; next } { f++ } END { print p + 0, f + 0, s + 0 }' "$results")
exit $status
