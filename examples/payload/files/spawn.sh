#!/bin/sh
# Starts $1 processes, one after another, and prints their rate.
set -eu

start=$(date +%s%N)
for _ in $(seq "$1"); do
    cat /dev/null
done
end=$(date +%s%N)
echo "started $(($1 * 1000000000 / (end - start))) processes a second"
