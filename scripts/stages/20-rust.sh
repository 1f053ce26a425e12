# The core crate's tests. The cdylib has none of its own, since only PHP can link it.

end_of_builds cargo test --locked --no-run --package rsipc-core
status=0
cargo test --locked --no-fail-fast --package rsipc-core "$@" | tee "$scratch/rust.log" || status=$?
tally $(awk '/^test result:/ { p += $4; f += $6; s += $8 } END { print p + 0, f + 0, s + 0 }' "$scratch/rust.log")
exit $status
