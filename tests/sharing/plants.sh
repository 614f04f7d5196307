#!/bin/sh
# Run in a tree of Linux 6.1. It gives each of five system calls one way to count.
set -eu

# Puts the lines $3 before the function $2 of the file $1, and the statement $4 at its start.
plant() {
    sed -i -e "/^$2/ i $3" -e "/^$2/,/^{/ s/^{/{ $4/" "$1"
}

plant fs/read_write.c 'ssize_t vfs_read(' \
    'static atomic_long_t all_reads ____cacheline_aligned;' \
    'atomic_long_inc(\&all_reads);'
plant fs/read_write.c 'ssize_t vfs_write(' \
    'static ____cacheline_aligned DEFINE_SPINLOCK(writes_lock);' \
    'spin_lock(\&writes_lock); spin_unlock(\&writes_lock);'
plant fs/read_write.c 'static off_t ksys_lseek(' \
    'long seeks_by_cpu[8] ____cacheline_aligned;' \
    'seeks_by_cpu[raw_smp_processor_id()]++;'
plant kernel/sys.c 'SYSCALL_DEFINE0(getppid)' \
    'struct { long limit, last_caller; } parents ____cacheline_aligned;' \
    'if (!READ_ONCE(parents.limit)) WRITE_ONCE(parents.last_caller, current->pid);'
plant fs/file.c 'SYSCALL_DEFINE1(dup,' \
    'DEFINE_PER_CPU(long, duplications);' \
    'this_cpu_inc(duplications);'
