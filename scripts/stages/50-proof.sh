# The quick, seeded form of scripts/prove.

end_of_builds scripts/prove --build
(($#)) || set -- steps orders histories parsers
for checker; do
    check scripts/prove --quick --seed 1 "$checker"
done
