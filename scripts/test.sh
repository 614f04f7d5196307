#!/usr/bin/env bash
# Installs what the tests need and runs them, real boots included.
#
# Arguments go on to the test programs: a name to filter by, or --ignored for the slow tests.
set -euo pipefail
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/setup.sh"
cd "$root"

build_tests() { cargo test --release --locked --workspace --no-run "$@"; }

# Runs the test program $1 with the other arguments, and prints its output in one piece.
run_program() {
    local output status=0
    output=$("$@" 2>&1) || status=1
    printf 'Ran %s\n%s\n\n' "${1##*/}" "$output"
    [ $status = 0 ] || echo "FAILED: ${1##*/}" >&2
    return $status
}
export -f run_program

need_rust
# The build needs nothing of what follows, which mostly waits for downloads.
build_tests &
building=$!
need_qemu x86_64 aarch64
need_packages ipxe-qemu ovmf grub-common grub-pc-bin grub-efi-amd64-bin pxelinux syslinux-common e2fsprogs git strace \
    valgrind xz-utils cpio make bc bison flex libelf-dev perl
scripts/setup.sh workloads
need_lava_dispatcher
need_busybox
# Fetched here, so that the tests do not race for them.
for series in 6.1 6.12; do
    scripts/fetch-kernel.sh --series $series >/dev/null
    scripts/fetch-kernel.sh --series $series --flavour cloud >/dev/null
done
scripts/fetch-kernel.sh --arch arm64 >/dev/null
scripts/fetch-firmware.sh aarch64 >/dev/null
scripts/cross.sh aarch64 >/dev/null
scripts/cross.sh armv7 check --release --locked -p bootbench-init

wait $building
# One program seldom keeps every core busy to its end, so two run at a time.
build_tests --quiet --message-format json | sed -n 's/.*"test":true},"features".*"executable":"\([^"]*\)".*/\1/p' |
    xargs -d '\n' -P 2 -I PROGRAM bash -c 'run_program "$@"' bash PROGRAM "$@" ||
    die 1 "some tests failed; look for FAILED above"
