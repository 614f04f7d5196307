#!/bin/bash
# Downloads and unpacks, without root, what `bootbench disk` needs for ARM, and prints the folder
# for --firmware: Debian's GRUB, U-Boot, and the Raspberry Pi's firmware, which is not free software.
#
# Usage: scripts/fetch-firmware.sh [aarch64 | armv7]
set -euo pipefail
# shellcheck source=scripts/apt-private.sh
. "$(dirname "$0")/apt-private.sh"

packages=(u-boot-rpi raspi-firmware)
case ${1:-aarch64} in
aarch64 | arm64) arch=arm64 packages+=(grub-efi-arm64-bin) ;;
armv7 | armhf) arch=armhf ;;
*) die 2 "name the kernels' architecture: aarch64 or armv7" ;;
esac

folder=$cache/firmware/$arch
lock "firmware-$arch"
if [ ! -d "$folder" ]; then
    use_archive "$(own_suite)" $arch non-free-firmware
    rm -rf "$folder.part"
    download_into "$folder.part" "${packages[@]}"
    for package in "$folder.part"/*.deb; do
        dpkg-deb -x "$package" "$folder.part"
        rm "$package"
    done
    mv "$folder.part" "$folder"
fi
echo "$folder"
