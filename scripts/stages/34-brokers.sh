# The suites that all queues share on RabbitMQ, and its own tests.

build_for_tests
end_of_builds

# The server lasts as long as the command that it is started for, so this stage runs itself.
if [[ -z ${RSIPC_TEST_RABBITMQ:-} ]]; then
    status=0
    "$php" php-tests/support/with-brokers.php scripts/test brokers "$@" | tee "$scratch/log" || status=$?
    tally $(tail -n 1 "$scratch/log" | grep -E '^[0-9]+ passed' | grep -oE '[0-9]+' || echo 0 1)
    exit $status
fi

export RSIPC_TEST_BACKENDS=${RSIPC_TEST_BACKENDS:-amqp,amqp-status}
if (($# == 0)); then
    (source scripts/stages/20-rust.sh --test conformance queue) || tally 0 1
    able='queue|broker|lookup|progress|failed|delay|job-ttl|crashes|pop-any|clear|priority'
    set -- php-tests/amqp $(grep -rlE "onEachBackend\('(($able) ?)+'" --include='*.phpt' php-tests)
fi

# They spend much of their time waiting for heartbeats and delays.
jobs=4
source scripts/stages/30-php.sh "$@"
