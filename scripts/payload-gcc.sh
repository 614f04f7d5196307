#!/bin/sh
# Assembles the payload behind gcc.configure and gcc.make from Debian's packages, and prints the
# path of its definition. It needs no root and installs nothing.
set -eu

usage() {
    cat <<END
Usage: $0 [--full] [--gcc MAJOR]

  --full       time all of GCC's build, which takes hours, and not only that of libdecnumber
  --gcc MAJOR  the version to build, and to build with [default: that of the package gcc]

Example: bootbench run --kernel FILE --payload "\$($0)" --tests 'gcc.*' --memory 1G --out DIR
END
}

fail() {
    echo "payload-gcc: $1" >&2
    exit "${2:-7}"
}

part=bounded major=
while [ $# -gt 0 ]; do
    case $1 in
    --full) part=full ;;
    --gcc)
        case ${2:-} in '' | *[!0-9]*) fail "--gcc needs a number, such as 12" 2 ;; esac
        major=$2
        shift
        ;;
    -h | --help) usage && exit ;;
    *) fail "$1 is no option; see --help" 2 ;;
    esac
    shift
done

for tool in apt-cache apt-get dpkg-deb tar xz; do
    command -v "$tool" >/dev/null ||
        fail "$tool is missing; run this on Debian or Ubuntu, and copy the folder that it makes"
done
export LC_ALL=C
[ -n "$major" ] ||
    major=$(apt-cache depends gcc 2>/dev/null | sed -n 's/^ *Depends: gcc-\([0-9]*\)$/\1/p' | head -n 1)
[ -n "$major" ] || fail "apt knows no package gcc; run apt-get update"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/bootbench
payload=$cache/gcc-$major-$part
if [ -f "$payload/gcc.toml" ]; then
    echo "$payload/gcc.toml"
    exit
fi
apt-cache show "gcc-$major-source" >/dev/null 2>&1 ||
    fail "apt knows no package gcc-$major-source; run apt-get update, or choose another --gcc"

# Built beside its place and moved there whole, so that an interrupted run leaves no half.
mkdir -p "$cache"
work=$(mktemp -d "$cache/gcc-unfinished.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM
root=$work/payload/root

download() {
    # What only installs packages, sanitises programs or speaks to a network is left out.
    packages=$(apt-cache depends --recurse --important "g++-$major" libmpc-dev make \
        coreutils dash diffutils findutils grep mawk sed tar |
        grep -Ev '^[ <]|:|^(dpkg|install-info)$|^lib(.*san[0-9]|gprofng|.*krb5|k5crypto|nsl|tirpc|ssl)')
    mkdir "$work/debs"
    # shellcheck disable=SC2086 # a list of names
    (cd "$work/debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download $packages "gcc-$major-source") >&2 ||
        fail "the download failed; run apt-get update and try again"
    mv "$work/debs/gcc-$major-source"_*.deb "$work/source.deb"
}

unpack_toolchain() {
    # Releases differ in whether their packages use /bin or /usr/bin.
    for folder in bin lib lib64 sbin; do
        mkdir -p "$root/usr/$folder"
        ln -s "usr/$folder" "$root/$folder"
    done
    for deb in "$work"/debs/*.deb; do
        dpkg-deb --fsys-tarfile "$deb" >"$work/package.tar"
        tar -xf "$work/package.tar" -C "$root" --keep-directory-symlink --no-same-owner \
            --exclude ./usr/share --exclude gconv --exclude lto1 --exclude '*lto-dump*' \
            --exclude '*gold' --exclude '*dwp' --exclude 'lib*san.*'
    done
    for link in "cc=gcc-$major" "gcc=gcc-$major" "c++=g++-$major" "g++=g++-$major" \
        "cpp=cpp-$major" awk=mawk sh=dash; do
        ln -sf "${link#*=}" "$root/usr/bin/${link%=*}"
    done
}

unpack_source() {
    dpkg-deb -x "$work/source.deb" "$work/source"
    source=$root/usr/src/gcc
    mkdir -p "$source"
    tar -xf "$work/source/usr/src/gcc-$major/gcc-$major".*.tar.xz -C "$source" \
        --strip-components 1 --no-same-owner --exclude 'ChangeLog*' --exclude MD5SUMS \
        --exclude '*/gcc/testsuite/[!s]*' --exclude '*/gcc/ada' --exclude '*/gcc/go' \
        --exclude libada --exclude libgo --exclude libphobos
    version=$(cat "$source/gcc/BASE-VER")
    if [ "$part" = full ]; then
        # Debian empties the manuals, and the build stops when it finds one incomplete.
        sed -i '/^s-tm-texi: build/,/^$/c s-tm-texi: ; touch $@' "$source/gcc/Makefile.in"
    else
        # Of the parts that are not built, configure reads only these files.
        (cd "$source" && find . -mindepth 2 -type f \
            ! -path './libdecnumber/*' ! -path './include/*' ! -path './config/*' \
            ! -name 'configure*' ! -name config-lang.in \
            ! -name BASE-VER ! -name DATESTAMP ! -name DEV-PHASE -delete)
    fi
}

define() {
    if [ "$part" = full ]; then
        goal=all label=make timeout=7d memory=16G options=
    else
        goal=all-libdecnumber label="make all-libdecnumber" timeout=3h memory=768M
        # A build in three stages has no goal for a single library.
        options=', "--disable-bootstrap"'
    fi
    cat >"$work/payload/gcc.toml" <<END
format = 1
name = "gcc"
root = "root"
memory = "$memory"

[[step]]
name = "configure"
label = "GCC $version configure"
run = ["/usr/src/gcc/configure", "--disable-multilib"$options]
timeout = "1h"

[[step]]
name = "make"
label = "GCC $version $label"
run = ["make", "MAKEINFO=true", "$goal"]
timeout = "$timeout"
END
}

echo "payload-gcc: assembling $payload" >&2
download
unpack_toolchain
unpack_source
define
mv -T "$work/payload" "$payload" || fail "$payload is in the way; remove it"
echo "$payload/gcc.toml"
