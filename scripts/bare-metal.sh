#!/usr/bin/env bash
# Builds a disk image that runs a plan unattended and, given a device, writes and verifies it.
set -euo pipefail
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/setup.sh"

usage() {
    cat <<'END'
Usage: scripts/bare-metal.sh [--device /dev/sdX] [--out stick.img] [OPTIONS]

  --device DEVICE  The whole disk to write. All that it holds is lost; you are asked first
  --out FILE       The image to build

$BOOTBENCH names a bootbench to use instead of building one.
OPTIONS go on to `bootbench disk`. Without --kernel and --variant, the plan compares Debian's
kernel with and without page-table isolation. See docs/bare-metal.md.
END
}

describe() { lsblk --nodeps --noheadings --output "$@" "$device" | sed 's/^ *//; s/ *$//'; }

check_device() {
    local part users
    [ -b "$device" ] || die 2 "$device is not a block device; lsblk lists them"
    [[ $(describe TYPE) =~ ^(disk|loop)$ ]] || die 2 "$device is not a whole disk; give one such as /dev/sdb"
    [ "$(describe RO)" = 0 ] || die 2 "$device is write-protected; unlock it"
    [ "$(describe LOG-SEC)" = 512 ] || die 2 "$device does not have 512-byte sectors; use another disk"
    users=$(lsblk --noheadings --list --output MOUNTPOINT "$device" | grep . | paste -sd ' ' || true)
    [ -z "$users" ] || die 2 "$device is mounted ($users); unmount it, if it is the disk that you mean"
    for part in $(lsblk --noheadings --list --output KNAME "$device"); do
        users=$(find "/sys/class/block/$part/holders" -mindepth 1 -printf '%f ')
        users+=$(as_root find /proc/[0-9]*/fd -lname "/dev/$part" -printf '%h ' 2>/dev/null || true)
        [ -z "$users" ] || die 2 "/dev/$part is in use by ${users% }; end that, if it is the disk that you mean"
    done
}

ask() {
    local model answer
    model=$(describe VENDOR,MODEL | tr -s ' ')
    say "$device: ${model:-unknown model}, $(describe SIZE)"
    lsblk --output NAME,SIZE,FSTYPE,LABEL,PARTLABEL "$device" >&2
    if as_root "$bootbench" collect --format csv "$device" 2>/dev/null | grep ',ok,' >/dev/null; then
        say "It holds results. To keep them: bootbench collect $device --format json --out results.json"
    fi
    printf 'Everything on %s will be lost. Type yes to go on: ' "$device" >&2
    read -r answer || true
    [ "$answer" = yes ] || die 2 "nothing was written to $device; the image is $image"
}

write_and_verify() {
    local size
    size=$(stat --format %s "$image")
    # wipefs has the kernel's word that nothing else has claimed the disk. It also removes an old
    # partition table's copy from the disk's end.
    as_root wipefs --all --quiet "$device" || die 2 "$device is in use; nothing was written"
    as_root dd if="$image" of="$device" bs=4M conv=fsync status=progress ||
        die 7 "cannot write $device; try another disk"
    # Direct reads come from the disk, not from the memory that was just written.
    as_root dd if="$device" bs=1M count=$((size >> 20)) iflag=direct status=none | cmp - "$image" >&2 ||
        die 7 "$device does not hold what was written; try another disk"
    say "Wrote and verified $device."
}

device='' image=stick.img options=()
while [ $# -gt 0 ]; do
    case $1 in
        -h | --help) usage; exit ;;
        --device=* | --out=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
        --device | --out)
            [ -n "${2:-}" ] || die 2 "$1 needs a value; see --help"
            if [ "$1" = --out ]; then image=$2; else device=$(realpath -m -- "$2"); fi
            shift
            ;;
        *) if [ -b "$1" ]; then device=$(realpath -- "$1"); else options+=("$1"); fi ;;
    esac
    shift
done

[ -z "$device" ] || check_device
need_packages grub-common grub-pc-bin grub-efi-amd64-bin e2fsprogs
bootbench=${BOOTBENCH:-}
[ -n "$bootbench" ] || build
if ! has_option --kernel "${options[@]}"; then
    kernel=$("$root/scripts/fetch-kernel.sh")
    options+=(--kernel "$kernel")
    has_option --variant "${options[@]}" || options+=(--variant off:nopti --variant on:pti=on)
fi
"$bootbench" disk "${options[@]}" --out "$image"
[ -n "$device" ] || exit 0

[ "$(describe SIZE --bytes)" -ge "$(stat --format %s "$image")" ] ||
    die 2 "$device is smaller than $image; use a larger disk"
ask
# A desktop may have mounted it in the meantime.
check_device
write_and_verify
say "Turn Secure Boot off, and put the disk first in the boot order: a one-time boot menu lasts for one boot."
say "When the machine has powered off, run: $bootbench compare DEVICE"
