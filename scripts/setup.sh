#!/usr/bin/env bash
# Set-up that the other scripts source. Run as `scripts/setup.sh workloads`, it installs the programs
# of docs/workloads.md.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}

# shellcheck source=scripts/say.sh
. "$root/scripts/say.sh"

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

missing_packages() {
    local package
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || echo "$package"
    done
}

# Installs those of the Debian packages named that are missing, and says which.
need_packages() {
    local missing
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. Make sure that you have the like of: $*"
        return
    fi
    mapfile -t missing < <(missing_packages "$@")
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing with apt-get, as root: ${missing[*]}"
    as_root apt-get update -qq >&2 || say "Some package lists could not be updated; trying with the rest."
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# As need_packages, but services that come with them are not started, now or at the next boot:
# those of LAVA and nginx would listen on every interface.
need_packages_idle() {
    local guard=/usr/sbin/policy-rc.d wants=/etc/systemd/system/multi-user.target.wants before status=0 unit
    [ -n "$(missing_packages "$@")" ] || return 0
    before=$(ls -d "$wants"/* /etc/rc?.d/S* 2>/dev/null) || true
    [ -e $guard ] || printf '#!/bin/sh\n# bootbench\nexit 101\n' | as_root install -m 755 /dev/stdin $guard
    need_packages "$@" || status=$?
    ! grep -qx '# bootbench' $guard || as_root rm $guard
    for unit in {"$wants"/,/etc/rc?.d/S??}{lava,apache2,postgresql,nginx,redis}*; do
        [ ! -L "$unit" ] || grep -qxF "$unit" <<<"$before" || as_root rm "$unit"
    done
    return $status
}

has_new_rust() {
    local wanted found
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
    found=$(cargo --version 2>/dev/null | cut -d ' ' -f 2)
    [ -n "$found" ] && printf '%s\n' "$wanted" "$found" | sort -C -V
}

# Keeps the Rust that is there if it is new enough. Debian 12 has no rustup, but a new Rust as cargo-web.
need_rust() {
    need_packages gcc libc6-dev ca-certificates
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    has_new_rust && return
    if ! command -v rustup >/dev/null; then
        as_root apt-get update -qq >&2
        if apt-cache show cargo-web >/dev/null 2>&1 && ! apt-cache show rustup >/dev/null 2>&1; then
            need_packages cargo-web rustfmt-web rust-web-clippy
        else
            need_packages rustup
        fi
    fi
    if command -v rustup >/dev/null; then
        say "Installing stable Rust with rustup, for this user"
        rustup toolchain install stable >&2
        export RUSTUP_TOOLCHAIN=stable
    fi
    has_new_rust || die 7 "bootbench needs a newer Rust than this system offers; install one with rustup"
}

need_qemu() {
    case $(uname -m) in
        x86_64) command -v qemu-system-x86_64 >/dev/null || need_packages qemu-system-x86 ;;
        *) command -v qemu-system-aarch64 >/dev/null || need_packages qemu-system-arm ;;
    esac
}

# Installs those of PyPI's packages $2... that are missing into the folder $1, and puts it on the PATH.
need_python_tools() {
    local tool
    need_packages python3-venv
    [ -x "$1/bin/pip" ] || python3 -m venv "$1"
    for tool in "${@:2}"; do
        [ -x "$1/bin/$tool" ] || "$1/bin/pip" install --quiet "$tool" >&2
    done
    PATH=$1/bin:$PATH
}

# Builds both programs, and sets $bootbench.
build() {
    need_rust
    cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$target" >&2
    # shellcheck disable=SC2034 # read by the scripts that source this file
    bootbench=$target/release/bootbench
}

# Whether the option $1 is among the remaining arguments.
has_option() {
    local option=$1 argument
    shift
    for argument; do
        case $argument in "$option" | "$option"=*) return 0 ;; esac
    done
    return 1
}

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
    set -euo pipefail
    [ "$*" = workloads ] || die 2 "usage: $0 workloads"
    need_packages_idle stress-ng rt-tests fio sockperf redis-server redis-tools nginx-light wrk postgresql
fi
