#!/bin/sh
# Rebuilds circuits/exports from the problems here. It needs the qpn command.
set -eu
cd "$(dirname "$0")"
mkdir -p exports

# write PROBLEM KIND ENDING [OPTIONS] makes exports/PROBLEM-KIND.ENDING.
write() {
    problem=$1 kind=$2 ending=$3
    shift 3
    qpn circuit "$problem" --kind "$kind" -o "exports/${problem%.*}-$kind.$ending" "$@"
}

for name in table arithmetic amplitude; do
    write "$name.toml" state qpy
    write "$name.toml" fourier qasm
    write "$name.toml" fourier png
done
write table.toml inputs png --decompose 1
write table.toml shift-test qasm --shift 11
write table.toml shift-test png --shift 11
write amplitude.toml state png --decompose 1
write wide.toml inputs qasm
write wide.toml fourier png
write many-weights.toml fourier png
write table.toml shift-test tex --shift 11
write three-terms.dnf fourier qasm
write three-terms.dnf fourier png
