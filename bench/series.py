"""What building from git costs: our configuration, a series, and the same series amended."""

import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from lines import at_most, interleave, line
from setting import SOURCES, Failed, Setting, Words, run

TESTS = "kernel.getppid,kernel.open,will-it-scale.read1,will-it-scale.getppid1"
DWARF = "CONFIG_DEBUG_KERNEL=y\nCONFIG_DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT=y\n"
# A commit of the series does not build.
UNBUILT = {"series": 4, "run": 2}
# Gives the tip's last function other work, on no branch.
AMEND = """
export GIT_INDEX_FILE=$1/index
git read-tree series
file=$(git show series:kernel/sys.c | sed 's/turn < 500/turn < 400/' | git hash-object -w --stdin)
git update-index --cacheinfo "100644,$file,kernel/sys.c"
git -c user.name=test -c user.email=test@example.com commit-tree -p series~ -m new $(git write-tree)
"""


def tree() -> Path:
    return Path(run([SOURCES.parent / "tests/changes/history.sh"]).stdout.strip())


def cpu_seconds(words: Words) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = so_far()
    run(words, CCACHE_DISABLE="1")
    return so_far() - before


def own_config(setting: Setting) -> Iterator[str]:
    """The peer is `tinyconfig` with the fragment and DWARF."""
    source, tiny, cache = tree(), setting.fresh(), setting.cache / "from-scratch"
    run(["make", "-C", source, f"O={tiny}", "tinyconfig"])
    with (tiny / ".config").open("a") as config:
        config.write((SOURCES.parent / "kernel/bootbench.config").read_text() + DWARF)

    def build(*options: str | Path) -> float:
        shutil.rmtree(cache, ignore_errors=True)
        kernel: Words = ["--kernel", "git:base", "--tree", source, "--cache", cache, *options]
        return cpu_seconds([setting.bootbench, "initramfs", *kernel, "--out", setting.fresh()])

    pairs = interleave(1, build, lambda: build("--config", tiny / ".config"))
    shutil.rmtree(cache)
    yield line("Building our configuration beside the tiny one, CPU time", "s", pairs, at_most(2))


def beside_one_by_one(setting: Setting) -> Iterator[str]:
    """Each side begins with only the base built, and without ccache."""
    source, cache = tree(), setting.cache / "series"
    options: Words = ["--tree", source, "--cache", cache, "--tests", TESTS]

    def seconds(command: str, out: Path, *words: str) -> float:
        began = time.monotonic()
        program: Words = ["env", "CCACHE_DISABLE=1", setting.bootbench, command]
        ran = subprocess.run([*program, *words, *options, "--out", out], capture_output=True)
        if ran.returncode not in (0, UNBUILT[command]):
            raise Failed(f"`{command}` exited with {ran.returncode}: {ran.stderr[-500:]!r}")
        return time.monotonic() - began

    def start_anew() -> None:
        for shelf in ("kernels", "logs"):
            shutil.rmtree(cache / "builds-1" / shelf, ignore_errors=True)
        base: Words = ["--kernel", "git:base", "--accel", "icount", "--out", setting.fresh()]
        run([setting.bootbench, "run", *base, *options[:4], "--tests", "kernel.getppid"])

    def one_by_one() -> float:
        start_anew()
        kernels = [f"git:series~{back}" for back in range(8, -1, -1)]
        return sum(seconds("run", setting.fresh(), "--sharing", "--kernel", it) for it in kernels)

    amended = run(["env", "-C", source, "sh", "-ec", AMEND, "sh", setting.work]).stdout.strip()
    again: list[tuple[float, float]] = []

    def series() -> float:
        start_anew()
        out = setting.fresh()
        first = seconds("series", out, "base..series")
        again.append((seconds("series", out, f"base..{amended}"), first))
        return first

    pairs = interleave(setting.rounds(2, 1), series, one_by_one)
    yield line("`series` of eight commits beside a `run` of each", "s", pairs, at_most(0.7))
    yield line("· again with the last amended, beside the first time", "s", again, at_most(0.25))
