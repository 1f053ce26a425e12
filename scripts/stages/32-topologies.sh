# The suites that all back ends share, again on Cluster, Sentinel and TLS.

build_for_tests
end_of_builds

# The servers last as long as the command that they are started for, so this stage runs itself.
if [[ -z ${RSIPC_TEST_DSN_CLUSTER:-} ]]; then
    status=0
    "$php" php-tests/support/with-topologies.php scripts/test topologies "$@" | tee "$scratch/log" || status=$?
    tally $(tail -n 1 "$scratch/log" | grep -E '^[0-9]+ passed' | grep -oE '[0-9]+' || echo 0 1)
    exit $status
fi

export RSIPC_TEST_BACKENDS=redis-cluster,redis-sentinel,redis-tls
if (($# == 0)); then
    for dsn in "$RSIPC_TEST_DSN_CLUSTER" "$RSIPC_TEST_DSN_SENTINEL" "$RSIPC_TEST_DSN_TLS"; do
        (RSIPC_TEST_REDIS_DSN=$dsn source scripts/stages/20-rust.sh --test conformance) || tally 0 1
    done
    set -- $(grep -rl onEachBackend --include='*.phpt' php-tests)
fi

# A TLS server starts at once, and a shared one would stall all tests while it encrypts for one.
unset RSIPC_TEST_DSN_TLS
# They spend much of their time waiting for leases.
jobs=4
source scripts/stages/30-php.sh "$@"
