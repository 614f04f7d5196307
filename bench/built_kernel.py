"""A small kernel from Debian's source, with work that a boot parameter plants, and padding."""

import os
import shutil
from pathlib import Path

from setting import SOURCES, Setting, run

TREE = "linux-source-6.1"
# What makes returns depend on their place, and what the servers need.
OPTIONS = """RETPOLINE RETHUNK MITIGATION_ITS NO_HZ_IDLE TIMERFD AIO IO_URING KCMP MEMBARRIER
    MEMFD_CREATE RSEQ"""
FETCH = f"""
apt-get download {TREE}
dpkg-deb --fsys-tarfile {TREE}*.deb | tar xO ./usr/src/{TREE}.tar.xz | tar xJ
rm {TREE}*.deb
cd {TREE}
make tinyconfig
scripts/kconfig/merge_config.sh -m .config "$0"
for option in $1; do scripts/config --enable "$option"; done
scripts/config --disable KERNEL_XZ --enable KERNEL_GZIP
make olddefconfig
"""
PLANT = """
static int plant_call = -1, plant_turns;
core_param(plant_call, plant_call, int, 0);
core_param(plant_turns, plant_turns, int, 0);

static __always_inline void plant(int call)
{
	int turns = plant_turns;

	if (call == plant_call)
		asm volatile("1: dec %0; jnz 1b" : "+r"(turns));
}
"""
ENTRY = "__visible noinstr void do_syscall_64("
FIRST_STEP = "instrumentation_begin();"


def plant_words(call: int, instructions: float) -> str:
    """Boot parameters that add so many instructions to each system call with this number."""
    return f"plant_call={call} plant_turns={max(1, round(instructions / 2))}"


def kernel(setting: Setting, padding: int = 0) -> Path:
    """`padding` bytes lie before nearly all of its code."""
    folder = setting.cache / "built"
    image, tree = folder / f"padded-{padding}", folder / TREE
    if image.exists():
        return image
    if not (folder / "unpacked").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fragment = SOURCES.parent.absolute() / "kernel/bootbench.config"
        run(["env", "-C", folder, "sh", "-ec", FETCH, fragment, OPTIONS])
        add_plant(tree / "arch/x86/entry/common.c")
        (folder / "unpacked").touch()
    # Code that asks for its own alignment would undo one padding, so each folder gets another.
    for step, source in enumerate(["kernel/sys.c", "mm/util.c", "fs/open.c", "net/socket.c"]):
        pad(tree / source, padding * (step + 1) % 64)
    run(["make", "-C", tree, f"-j{os.cpu_count()}", "bzImage"])
    return Path(shutil.copy(tree / "arch/x86/boot/bzImage", image))


def add_plant(source: Path) -> None:
    before, entry = source.read_text().split(ENTRY)
    entry = entry.replace(FIRST_STEP, f"{FIRST_STEP} plant(nr);", 1)
    source.write_text(f"#include <linux/moduleparam.h>\n{before}{PLANT}{ENTRY}{entry}")


def pad(source: Path, length: int) -> None:
    mark = "\n/* padding */"
    text = source.read_text().split(mark)[0]
    padding = f'asm(".pushsection .text; .skip {length}, 0xcc; .popsection");\n'
    source.write_text(text + mark + padding)
