"""`bootbench host` beside the programs that its tests are modelled on, pinned to the same CPU."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lines import NO_TARGET, WITHIN_TEN_PERCENT, at_most, interleave, line
from setting import Failed, Setting

FILE_PHASES = ["seq_create", "seq_stat", "seq_del", "ran_create", "ran_stat", "ran_del"]
# Where bonnie++'s CSV has each rate.
FIELDS = {"putc": 9, "getc": 15} | {name: 26 + 2 * at for at, name in enumerate(FILE_PHASES)}


def number(pattern: str, text: str) -> float:
    """The last match: UnixBench's file copy first reports on the passes that prepare it."""
    found = re.findall(pattern, text)
    if not found:
        raise Failed(f"found no `{pattern}` in: {text[-300:]}")
    return float(found[-1])


def ours(setting: Setting, test: str, time: str) -> float:
    return setting.host(test, time)[test]


def sampler(setting: Setting) -> Iterator[str]:
    loop = setting.compile("getppid.c")
    getppid = partial(ours, setting, "kernel.getppid", "50ms")
    calls = str(round(50e6 / getppid()))
    pairs = interleave(
        setting.rounds(300), getppid, lambda: float(setting.pinned([loop, calls]).stdout)
    )
    yield line("`kernel.getppid` beside a bare C loop", "ns", pairs, at_most(1.01))


def perf(setting: Setting) -> Iterator[str]:
    def per_second(benchmark: str, loops: int) -> float:
        said = setting.pinned(["perf", "bench", *benchmark.split(), "-l", str(loops)]).stdout
        return number(r"(\d+) ops/sec", said)

    pairs = interleave(
        setting.rounds(30),
        partial(ours, setting, "kernel.getppid", "200ms"),
        lambda: 1e9 / per_second("syscall basic", 2_000_000),
    )
    yield line(
        "`kernel.getppid` beside `perf bench syscall basic`", "ns", pairs, WITHIN_TEN_PERCENT
    )
    pairs = interleave(
        setting.rounds(30),
        partial(ours, setting, "unixbench.context1", "200ms"),
        partial(per_second, "sched pipe", 60_000),
    )
    what = "`unixbench.context1` beside `perf bench sched pipe`"
    yield line(what, "lps", pairs, WITHIN_TEN_PERCENT)


def unixbench(setting: Setting) -> Iterator[str]:
    if setting.unixbench is None:
        yield "| UnixBench: not run, for want of `--unixbench DIR` | | | | | | | |"
        return
    programs = setting.unixbench

    def counted(program: str, *arguments: str) -> float:
        said = setting.pinned([programs / program, *arguments]).stderr
        return number(r"COUNT\|(\d+)\|", said)

    for name in ["syscall", "pipe", "context1", "spawn"]:
        test = f"unixbench.{name}"
        pairs = interleave(
            setting.rounds(20),
            partial(ours, setting, test, "1s"),
            partial(counted, name, "1"),
        )
        yield line(f"`{test}` beside UnixBench", "lps", pairs, WITHIN_TEN_PERCENT)
    # The original spends 15 s on preparing each of these.
    for name, buffer in [("fsbuffer", 256), ("fstime", 1024), ("fsdisk", 4096)]:
        test, sizes = f"unixbench.{name}", f"-b {buffer} -m {buffer * 2000 // 1024}".split()
        pairs = interleave(
            setting.rounds(9),
            partial(ours, setting, test, "2s"),
            partial(counted, "fstime", "-c", "-t", "2", "-d", str(setting.work), *sizes),
        )
        yield line(f"`{test}` beside UnixBench", "KBps", pairs, WITHIN_TEN_PERCENT)


def bonnie(setting: Setting) -> Iterator[str]:
    def original(clock: Path, speed: int, options: str, phases: list[str]) -> dict[str, float]:
        always = f"-q -r 0 -u {os.getuid()}:{os.getgid()} -d".split()
        words = ["bonnie++", *options.split(), *always, str(setting.work)]
        fields = setting.pinned(words, LD_PRELOAD=str(clock)).stdout.split(",")
        try:
            return {f"bonnie.{name}": float(fields[FIELDS[name]]) * speed for name in phases}
        except (ValueError, IndexError) as error:
            raise Failed(f"bonnie++ gave no rate: {','.join(fields)}") from error

    syncing = [name for name in FILE_PHASES if "stat" not in name]
    for phases, unit, options, speed, time, rounds, flags in [
        (["putc", "getc"], "KiB/s", "-s 32 -n 0", 10, "1s", 7, []),
        (FILE_PHASES, "/s", "-s 0 -n 2", 2000, "30ms", 40, []),
        (syncing, "/s", "-s 0 -n 2", 2000, "30ms", 40, ["-DNO_SYNC"]),
    ]:
        clock = setting.compile("fast_clock.c", "-shared", "-fPIC", f"-DSPEED={speed}", *flags)
        tests = [f"bonnie.{name}" for name in phases]
        both = interleave(
            setting.rounds(rounds),
            partial(setting.host, ",".join(tests), time),
            partial(original, clock, speed, options, phases),
        )
        for test in tests:
            pairs = [(own[test], theirs[test]) for own, theirs in both]
            what = f"`{test}` beside bonnie++{' without its `sync`' if flags else ''}"
            yield line(what, unit, pairs, NO_TARGET if flags else WITHIN_TEN_PERCENT)


def cyclictest(setting: Setting) -> Iterator[str]:
    if os.geteuid() != 0:
        yield "| cyclictest: not run, since real-time priority needs root | | | | | | | |"
        return

    def original() -> float:
        out = setting.fresh()
        options = "--default-system -m -S -p90 -i200 -d0 -l1000 -N -q"
        setting.pinned(["cyclictest", *options.split(), f"--json={out}"])
        return float(json.loads(out.read_text())["thread"]["0"]["avg"]) / 1000

    own = partial(ours, setting, "cyclictest.avg", "200ms")
    pairs = interleave(setting.rounds(40), own, original)
    yield line("`cyclictest.avg` beside cyclictest", "µs", pairs, WITHIN_TEN_PERCENT)
