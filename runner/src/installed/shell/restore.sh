# shellcheck shell=sh disable=SC2154 # the settings come before this
# Takes back all that bootbench has changed on this machine. It can be run at any point, and again.

unit=bootbench-here.service
units=/etc/systemd/system
oneshot=/sys/firmware/efi/efivars/LoaderEntryOneShot-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f

# In place, since GRUB may read the file system without its journal.
set_grub_state() {
    {
        printf '# GRUB Environment Block\nbootbench_state=%s\n' "$1"
        printf '%1024s' '' | tr ' ' '#'
    } | dd of="$files/state" bs=1024 count=1 iflag=fullblock conv=notrunc,fsync status=none
}

is_armed() {
    if [ "$loader" = grub ]; then
        grep -qs '^bootbench_state=armed' "$files/state"
    else
        [ -e $oneshot ] && tr -d '\0' <$oneshot | grep -qa bootbench-once
    fi
}

disarm() {
    if [ "$loader" = grub ]; then
        ! is_armed || set_grub_state idle
    else
        ! is_armed || bootctl set-oneshot ''
        rm -f "${files%/*}"/loader/entries/bootbench-once+*.conf
    fi
}

# What somebody has added to custom.cfg in the meantime stays.
unhook_grub() {
    custom=${files%/*}/custom.cfg
    grep -qs '# bootbench$' "$custom" || return 0
    if [ "$(cat "$custom")" != "$(cat "$files/custom.hooked")" ]; then
        sed -i '/# bootbench$/d' "$custom"
    elif [ -e "$files/custom.own" ] || [ -L "$files/custom.own" ]; then
        mv -f "$files/custom.own" "$custom"
    else
        rm "$custom"
    fi
}

restore() {
    rm -f "$units/multi-user.target.wants/$unit" "$units/$unit" "$home/ready" "$home/boot"
    disarm
    [ "$loader" != grub ] || unhook_grub
    sync -f "${files%/*}"
    rm -rf "$files" "$results"
    sync -f "${files%/*}" "${results%/*}"
    # In one step, since a folder without this script would keep the machine locked.
    rm -rf "$home.old"
    mv "$home" "$home.old"
    rm -rf "$home.old"
    sync -f "${home%/*}"
}
