#!/usr/bin/env bash
# Measures bootbench beside its peers, and prints the table of docs/benchmarks.md. See --help.
set -euo pipefail
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/setup.sh"

bench() { python3 -B "$root/bench/main.py" "$@"; }

need_packages python3-venv
! has_option --help "$@" || { bench --help && exit; }
[ "$(uname -m)" = x86_64 ] || die 2 "the benchmarks need an x86-64 machine"
need_packages linux-perf bonnie++ rt-tests debootstrap cpio e2fsprogs file kmod strace time bc bison flex libelf-dev make
need_busybox
"$root/scripts/setup.sh" workloads
need_qemu "$(uname -m)"
build
kernel=$("$root/scripts/fetch-kernel.sh")
cloud=$("$root/scripts/fetch-kernel.sh" --flavour cloud)

# Not in the build folder, where cargo would not expect a root file system.
cache+=/bench
need_python_tools "$cache/python" virtme-ng
PATH=$PATH:/usr/sbin:/sbin

if [ "$(id -u)" = 0 ] && [ ! -d "$cache/debian" ]; then
    suite=$(own_suite)
    # shellcheck disable=SC2016 # This is apt's variable.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' "Codename: $suite" | sed -n 1p)
    say "Making an ordinary $suite guest in $cache/debian"
    rm -rf --one-file-system "$cache/debian.part"
    # What it mounts goes with its namespace, however it ends.
    unshare --mount debootstrap --include=dbus,rsyslog "$suite" "$cache/debian.part" "$mirror" >"$cache/debian.log" ||
        die 7 "debootstrap failed; see $cache/debian.log"
    mv "$cache/debian.part" "$cache/debian"
fi

bench --bootbench "$bootbench" --kernel "$kernel" --cloud-kernel "$cloud" --cache "$cache" "$@"
