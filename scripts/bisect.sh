#!/usr/bin/env bash
# One step of `git bisect run`: `bootbench bisect-step`, with git's exit codes. --help lists the options.
#
# BOOTBENCH names the program to use; without it, this checkout is built.
set -euo pipefail
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/setup.sh"

readonly SKIP=125 ABORT=255
# Any other way out, a failed set-up included, must stop the bisection.
trap 'exit $ABORT' EXIT

bootbench=${BOOTBENCH:-}
[ -n "$bootbench" ] || { need_qemu "$(uname -m)" && build; }
status=0
"$bootbench" bisect-step "$@" || status=$?
trap - EXIT
case $status in
0 | 1) exit $status ;;
6) exit $SKIP ;;
*) exit $ABORT ;;
esac
