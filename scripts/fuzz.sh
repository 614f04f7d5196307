#!/usr/bin/env bash
# Fuzzes the parsers with cargo-fuzz, one after another, under a memory cap.
#
# Usage: scripts/fuzz.sh [--seconds N] [PARSER]...     (default: 600 s, and every parser)
set -euo pipefail
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/setup.sh"
cd "$root"

seconds=600
if [ "${1:-}" = --seconds ]; then
    [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || die 2 "--seconds needs a number"
    seconds=$2
    shift 2
fi
parsers=(serial journal plan payload shell readers kernel lines counts sharing machine listings baseline dates)
for parser; do
    [[ " ${parsers[*]} " = *" $parser "* ]] || die 2 "no parser is called $parser; they are: ${parsers[*]}"
done
[ $# -gt 0 ] || set -- "${parsers[@]}"

need_packages g++
need_rust
PATH=$target/tools/bin:$PATH
command -v cargo-fuzz >/dev/null || cargo install --locked --root "$target/tools" cargo-fuzz

# The parsers hold no unsafe code for a sanitiser to check, and without one stable Rust will do.
# Overflow checks stay on.
work=$target/fuzz
CARGO_PROFILE_RELEASE_STRIP=false cargo fuzz build --sanitizer none --codegen-units 16 \
    --features fuzzing --fuzz-dir fuzz/.libfuzzer --target-dir "$work" parsers

# Each input becomes a file, so memory is much the faster place.
TMPDIR=$(mktemp -d -p /dev/shm)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
cp "$work"/*/release/parsers "$TMPDIR"

status=0
for parser; do
    corpus=$work/corpus/$parser log=$work/$parser.log
    mkdir -p "$corpus" "$work/findings"
    if PARSER=$parser CORPUS=$corpus "$TMPDIR/parsers" "$corpus" -max_total_time="$seconds" -timeout=10 \
        -rss_limit_mb=2048 -malloc_limit_mb=1200 -max_len=16384 -artifact_prefix="$work/findings/$parser-" 2>"$log"; then
        echo "$parser: clean. $(grep '^Done' "$log"), $(grep -o 'DONE *cov: [0-9]*' "$log" | tr -dc 0-9) edges reached"
    else
        echo "$parser: FAILED. See $log; the input is in $work/findings"
        status=1
    fi
done
exit $status
