# shellcheck shell=sh disable=SC2154 # serve.sh sets the rest
# Requests that only read.

survey() {
    for tool in findmnt lsblk flock; do
        command -v $tool >/dev/null || fail "it lacks $tool; install util-linux"
    done
    release=$(uname -r)
    field release "$release"
    field arch "$(uname -m)"
    field boot_id "$(cat /proc/sys/kernel/random/boot_id)"
    field cmdline "$(cat /proc/cmdline)"
    field cpus "$(nproc --all)"
    field memory "$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
    field microcode "$(sed -n '/^microcode/{s/.*: //p;q}' /proc/cpuinfo)"
    [ ! -d /run/systemd/system ] || field systemd yes
    ! grep -qs '^CRYPT-LUKS' /sys/block/dm-*/dm/uuid || field encrypted yes
    [ ! -e "$home/owner" ] || file_field owner "$home/owner"
    [ ! -e "$home/ready" ] || field ready yes
    survey_firmware
    survey_grub
    for folder in /boot/efi /efi /boot /var/lib; do
        [ ! -d $folder ] || survey_place $folder
    done
    for watchdog in /sys/class/watchdog/*/device; do
        [ ! -e "$watchdog" ] || device watchdog "$watchdog"
    done
    survey_initrds
}

survey_firmware() {
    [ -d /sys/firmware/efi ] || return 0
    field efi "$(findmnt -no OPTIONS "$variables" || true)"
    for name in SecureBoot MokSBStateRT BootNext LoaderInfo LoaderEntryOneShot LoaderDevicePartUUID StubInfo; do
        for variable in "$variables/$name"-????????-*; do
            [ ! -e "$variable" ] || file_field "$name" "$variable"
        done
    done
}

# Fedora's links lead to the configuration that is in use.
survey_grub() {
    link=/etc/grub2.cfg
    [ ! -d /sys/firmware/efi ] || link=/etc/grub2-efi.cfg
    for config in $link /boot/grub/grub.cfg /boot/grub2/grub.cfg; do
        [ -f "$config" ] || continue
        config=$(readlink -f "$config")
        folder=${config%/*}
        field grub "$folder"
        file_field grub.cfg "$config"
        [ ! -f "$folder/grubenv" ] || file_field grubenv "$folder/grubenv"
        [ ! -e "$config.sig" ] || field grub.sig yes
        survey_place "$folder"
        return
    done
}

survey_place() {
    # Entering it wakes an automounter.
    cd "$1" || exit
    read -r number type options top <<END
$(findmnt -no MAJ:MIN,FSTYPE,OPTIONS,TARGET -T . | tail -n 1)
END
    field "$1 type" "$type"
    field "$1 options" "$options"
    field "$1 top" "$top"
    field "$1 free" "$(($(stat -fc '%a * %S' .)))"
    [ ! -d loader/entries ] || field "$1 entries" yes
    for name in bootbench bootbench-results; do
        [ ! -e $name ] || field "$1 taken" "$1/$name"
    done
    [ -e "/sys/dev/block/$number" ] || return 0
    node=$(readlink -f "/sys/dev/block/$number")
    field "$1 node" "$node"
    [ -e "$node/partition" ] || return 0
    field "$1 partition" "$(lsblk -ndo PARTUUID,PARTTYPE "/dev/${node##*/}")"
    case $node in
    # With multipath, a namespace hangs below no controller.
    */nvme-subsystem/*) way_to "$1" "$(readlink -f "${node%/*/*}"/nvme*/device | grep -v /nvme-subsystem/ | head -n 1)" ;;
    *) way_to "$1" "$node" ;;
    esac
}

# The devices above $2, and those that give them power and clocks.
way_to() {
    step=$2
    while [ -n "$step" ]; do
        for needed in "$step" "$step"/supplier:*/supplier; do
            device "$1 device" "$needed"
        done
        step=${step%/*}
    done
}

device() {
    [ -f "$2/modalias" ] && read -r alias <"$2/modalias" || return 0
    module=
    [ ! -e "$2/driver/module/initstate" ] || module=$(readlink "$2/driver/module")
    field "$1" "${module##*/} $alias"
}

# Those that the running kernel was started with, as far as that can be told.
survey_initrds() {
    named=$(tr " \\\\" '\n/' </proc/cmdline | sed -n 's/^initrd=//p')
    for name in $named; do
        for top in /boot/efi /efi /boot; do
            [ ! -f "$top/$name" ] || field initrd "$top/${name#/}"
        done
    done
    for file in /boot/*-ucode.img "/boot/initrd.img-$release" "/boot/initramfs-$release.img" "/boot/initrd-$release"; do
        [ -n "$named" ] || [ ! -f "$file" ] || field initrd "$file"
    done
}

# Arguments: a file, an offset and a length.
excerpt() {
    length=$(($(stat -Lc %s "$1") - $2))
    length=$((length < 0 ? 0 : length < $3 ? length : $3))
    echo "$length bytes"
    dd if="$1" bs=4096 iflag=skip_bytes,count_bytes skip="$2" count=$length status=none
}

# Arguments: a release, and the names of modules.
kernel() {
    release=$1 modules=/lib/modules/$1
    shift
    for image in "/boot/vmlinuz-$release" "$modules/vmlinuz" "/boot/Image-$release" ''; do
        [ ! -f "$image" ] || break
    done
    [ -n "$image" ] || return 0
    field path "$image"
    file_field image "$image"
    for config in "/boot/config-$release" "$modules/config"; do
        [ ! -f "$config" ] || file_field config "$config"
    done
    needed=$(modprobe -C /dev/null -S "$release" --show-depends -qa "$@" | sed -n 's/^insmod \([^ ]*\).*/\1/p' | sort -u)
    for file in "$modules/modules.builtin" $needed; do
        [ ! -f "$file" ] || file_field "module ${file##*/}" "$file"
    done
}
