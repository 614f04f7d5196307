#!/usr/bin/env bash
# Puts Debian's source of Linux 6.12 into git, with made-up histories on top, and prints the checkout's path.
# It is kept in the cache. The tag `base` is the source as it came.
#
# The branch `series` has eight commits, and `merged` has a culprit on each side of a merge.
set -euo pipefail
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/../../scripts/setup.sh"

need_packages git bc bison flex libelf-dev make xz-utils
readonly SOURCE=linux-source-6.12
tree=$cache/histories/$SOURCE
recipe=$(cksum <"$0")
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_AUTHOR_DATE='2025-01-01 00:00 +0000'
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com GIT_COMMITTER_DATE=$GIT_AUTHOR_DATE

# Puts the statement $3 at the start of the function whose head begins with $2, in the file $1.
plant() { sed -i "/^$2/,/^{/ s/^{/{\n\t$3/" "$1"; }
# Puts the line $3 before that function.
precede() { sed -i "/^$2/ i $3" "$1"; }
commit() { git commit --quiet --all --message "$1"; }
# A statement that takes about twice $1 instructions.
work() { echo "for (int turn = 0; turn < $1; turn++) barrier();"; }

# Commits that cost nothing, in the files and the functions that the culprits touch.
innocents() {
    local number
    for number in $(seq "$3"); do
        case $((number % 3)) in
        0) plant "$1" "$2" "\/* Remark $number. *\/" ;;
        1) echo "int unused_${1//[^a-z]/_}_${4}_$number = 1;" >>"$1" ;;
        2) echo "Remark $number on $1." >>"Documentation/$(basename "$1" .c).txt" && git add --force Documentation/*.txt ;;
        esac
        commit "$1: tidy up, part $number $4"
    done
}

if ! git -C "$tree" rev-parse --quiet --verify base &>/dev/null; then
    rm -rf "$cache/histories"
    mkdir -p "$cache/histories"
    cd "$cache/histories"
    apt-get download $SOURCE >&2
    dpkg-deb --fsys-tarfile $SOURCE*.deb | tar xO ./usr/src/$SOURCE.tar.xz | tar xJ
    rm $SOURCE*.deb
    cd "$tree"
    git init --quiet
    git config gc.auto 0
    git -c core.compression=1 add --force .
    commit 'Linux 6.12, as Debian ships it'
    git tag base
fi
cd "$tree"
if [ "$(cat .git/recipe 2>/dev/null)" != "$recipe" ]; then
    readonly GETPPID='SYSCALL_DEFINE0(getppid)' READ='ssize_t vfs_read(' WRITE='ssize_t vfs_write('

    git checkout --quiet --force -B series base
    precede fs/read_write.c 'loff_t vfs_setpos(' '/* A remark, which moves all lines below it. */'
    commit 'vfs: explain vfs_setpos()'
    precede fs/read_write.c "$READ" 'static atomic_long_t all_reads ____cacheline_aligned;'
    plant fs/read_write.c "$READ" 'atomic_long_inc(\&all_reads);'
    commit 'vfs: count all reads'
    plant kernel/sys.c "$GETPPID" "$(work 60)"
    commit 'sys: check the parent in getppid()'
    plant fs/open.c 'int filp_close(' 'closed_files++;'
    commit 'vfs: count closed files'
    sed -i '/closed_files++/d' fs/open.c
    commit 'vfs: do not count closed files'
    sed -i 's/turn < 60/turn < 30/' kernel/sys.c
    commit 'sys: make that check cheaper'
    plant fs/ext4/file.c 'static ssize_t ext4_file_read_iter(' "$(work 500)"
    commit 'ext4: check each read'
    plant kernel/sys.c 'SYSCALL_DEFINE2(setdomainname' "$(work 500)"
    commit 'sys: check the domain name'

    git checkout --quiet -B side base
    innocents fs/read_write.c "$WRITE" 7 early
    plant fs/read_write.c "$WRITE" "$(work 100)"
    commit 'vfs: check each write'
    innocents fs/read_write.c "$WRITE" 6 late
    git checkout --quiet -B merged base
    innocents kernel/sys.c "$GETPPID" 5 early
    plant kernel/sys.c "$GETPPID" "$(work 2000)"
    commit 'sys: check the parent in getppid()'
    innocents kernel/sys.c "$GETPPID" 8 late
    git merge --quiet --no-ff --message "Merge branch 'side'" side
    innocents fs/open.c 'int filp_close(' 6 last
    echo "$recipe" >.git/recipe
fi >&2
echo "$tree"
