# shellcheck shell=bash
# Messages of the scripts. Sourced, never run.

say() { echo "$*" >&2; }

# Ends the script with the exit code $1, and the rest as the cause.
die() {
    say "error: ${*:2}"
    exit "$1"
}
