# shellcheck shell=bash
# Set-up that the other scripts share. Sourced, never run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}

say() { echo "$*" >&2; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages named that are missing, and says which.
need_packages() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. Make sure that you have the like of: $*"
        return
    fi
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing with apt-get, as root: ${missing[*]}"
    as_root apt-get update -qq >&2 || say "Some package lists could not be updated; trying with the rest."
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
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
    has_new_rust || { say "error: bootbench needs a newer Rust than this system offers; install one with rustup"; exit 7; }
}

need_qemu() {
    case $(uname -m) in
        x86_64) command -v qemu-system-x86_64 >/dev/null || need_packages qemu-system-x86 ;;
        *) command -v qemu-system-aarch64 >/dev/null || need_packages qemu-system-arm ;;
    esac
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
