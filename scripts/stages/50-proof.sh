# The quick, seeded form of scripts/prove.

(($#)) || set -- steps orders histories parsers
for checker; do
    check scripts/prove --quick --seed 1 "$checker"
done
